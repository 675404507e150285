// The same product, through tiles in shared memory. TILE must divide N.
//
//   kdyno run tiled.cu -D N=1024 -D TILE=8,16,32 --entry 'matmul<TILE>'
//     --grid N/TILE,N/TILE --block TILE,TILE --shared '2*TILE*TILE*4'
//     --in f32:1024x1024 --in f32:1024x1024 --out f32:1024x1024
//     --reference naive.cu --reference-entry kernel
#ifndef N
#define N 1024
#endif

template <int kTile>
__global__ void matmul(const float* a, const float* b, float* c) {
  extern __shared__ float tiles[];
  float* a_tile = tiles;
  float* b_tile = tiles + kTile * kTile;
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * kTile + y;
  const int column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int start = 0; start < N; start += kTile) {
    a_tile[y * kTile + x] = a[row * N + start + x];
    b_tile[y * kTile + x] = b[(start + y) * N + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile[y * kTile + k] * b_tile[k * kTile + x];
    __syncthreads();
  }
  c[row * N + column] = sum;
}
