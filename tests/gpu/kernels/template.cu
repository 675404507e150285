#include "each.cuh"

namespace scaling {

template <typename T, int kFactor>
__global__ void scale(const T* x, T* y, int n) {
  ForEach(n, [&](int i) { y[i] = kFactor * x[i]; });
}

// For compilers that are not told the entry.
template __global__ void scale<float, 2>(const float*, float*, int);
template __global__ void scale<float, 3>(const float*, float*, int);

}  // namespace scaling
