// c = a b, all n by n, with a thread for each element.
__global__ void matmul(const float* a, const float* b, float* c) {
  const int n = gridDim.x * blockDim.x;
  const int i = blockIdx.y * blockDim.y + threadIdx.y;
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}
