// Each should set y[i] = 2 x[i] for i below n, unless it says otherwise.
template <typename Body>
__device__ void ForEach(int n, Body body) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) body(i);
}

// The driver's double adds the nanoseconds to its simulated time.
extern "C" __global__ void sleeps(const float* x, float* y, int n, int nanoseconds) {
  ForEach(n, [&](int i) { y[i] = 2 * x[i]; });
  __nanosleep(nanoseconds);
}

// y[i] = factor x[i]
__global__ void scales(const float* x, float* y, int n, float factor) {
  ForEach(n, [&](int i) { y[i] = factor * x[i]; });
}

// y[i] += 2 x[i]
__global__ void accumulates(const float* x, float* y, int n) {
  ForEach(n, [&](int i) { y[i] += 2 * x[i]; });
}

__device__ int calls[1 << 17];

// Right at first, so that only the comparison on the device can catch it.
__global__ void drifts(const float* x, float* y, int n, float error) {
  ForEach(n, [&](int i) { y[i] = (i == 70001 && calls[i]++ > 0 ? 2 + error : 2) * x[i]; });
}

__global__ void writes_far_away(const float* x, float* y, int n) { y[n + (16 << 20)] = x[0]; }
