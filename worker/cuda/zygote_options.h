#ifndef KDYNO_WORKER_CUDA_ZYGOTE_OPTIONS_H_
#define KDYNO_WORKER_CUDA_ZYGOTE_OPTIONS_H_

#include "worker/cuda/gpu.h"
#include "worker/sandbox/zygote.h"

namespace kdyno {

// For sandboxes that see `gpu` alone, and find the worker's driver and the machine's CUDA
// libraries, such as cuBLAS.
Zygote::Options ZygoteOptionsFor(const Gpu& gpu);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_ZYGOTE_OPTIONS_H_
