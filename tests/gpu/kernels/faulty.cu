#include "each.cuh"

enum class Fault {
  kNone,
  kOneWrong,
  kDoesNothing,
  kFirstCallOnly,
  kWritesPastOutput,
  kWritesBeforeOutput,
  kModifiesInput,
  kIllegalAccess,
  kMisalignedStore,
  kTrap,
  kEndless,
};

__device__ bool done[1 << 16];

template <Fault kFault>
__global__ void faulty(float* x, float* y, int n) {
  if (kFault == Fault::kDoesNothing) return;
  ForEach(n, [&](int i) {
    if (kFault == Fault::kFirstCallOnly) {
      if (done[i]) return;
      done[i] = true;
    }
    y[i] = (kFault == Fault::kOneWrong && i == n - 3 ? 3 : 2) * x[i];
  });

  if (blockIdx.x != 0 || threadIdx.x != 0) return;
  if (kFault == Fault::kWritesPastOutput) y[n] = 1;
  if (kFault == Fault::kWritesBeforeOutput) y[-1] = 1;
  if (kFault == Fault::kModifiesInput) x[0] = 100;
  if (kFault == Fault::kIllegalAccess) *reinterpret_cast<volatile float*>(4ULL * n) = 1;
  if (kFault == Fault::kMisalignedStore) {
    // The offset is 1, which the compiler must not know, or it would store byte by byte.
    *reinterpret_cast<float*>(reinterpret_cast<char*>(y) + (n + 1) % 2) = 1;
  }
  if (kFault == Fault::kTrap) __trap();
  while (kFault == Fault::kEndless) *static_cast<volatile float*>(y) = 1;
}

// For compilers that are not told the entry.
template __global__ void faulty<Fault::kNone>(float*, float*, int);
template __global__ void faulty<Fault::kOneWrong>(float*, float*, int);
template __global__ void faulty<Fault::kDoesNothing>(float*, float*, int);
template __global__ void faulty<Fault::kFirstCallOnly>(float*, float*, int);
template __global__ void faulty<Fault::kWritesPastOutput>(float*, float*, int);
template __global__ void faulty<Fault::kWritesBeforeOutput>(float*, float*, int);
template __global__ void faulty<Fault::kModifiesInput>(float*, float*, int);
template __global__ void faulty<Fault::kIllegalAccess>(float*, float*, int);
template __global__ void faulty<Fault::kMisalignedStore>(float*, float*, int);
template __global__ void faulty<Fault::kTrap>(float*, float*, int);
template __global__ void faulty<Fault::kEndless>(float*, float*, int);
