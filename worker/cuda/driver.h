// The CUDA driver API, opened at run time.
#ifndef KDYNO_WORKER_CUDA_DRIVER_H_
#define KDYNO_WORKER_CUDA_DRIVER_H_

#include <cuda.h>

#include <filesystem>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// cuda.h renames some of these, as cuMemcpyHtoD to cuMemcpyHtoD_v2. That applies to the member, to
// its uses and to the name that is looked up, so each has the ABI that the header declares.
// clang-format off
#define KDYNO_CUDA_FUNCTIONS(X) \
  X(cuCtxSetCurrent) X(cuCtxSynchronize) X(cuDeviceGet) X(cuDeviceGetAttribute) \
  X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetPCIBusId) X(cuDeviceGetUuid_v2) \
  X(cuDevicePrimaryCtxRetain) X(cuDeviceTotalMem) X(cuEventCreate) X(cuEventElapsedTime) \
  X(cuEventRecord) X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuGetErrorName) \
  X(cuGetErrorString) X(cuInit) X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuMemAddressFree) \
  X(cuMemAddressReserve) X(cuMemAlloc) X(cuMemCreate) X(cuMemFree) \
  X(cuMemGetAllocationGranularity) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) X(cuMemMap) \
  X(cuMemRelease) X(cuMemSetAccess) X(cuMemUnmap) X(cuMemcpyDtoH) X(cuMemcpyHtoD) \
  X(cuModuleGetFunction) X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuStreamWaitEvent)

// These came with CUDA 12.3 to 12.5, and are null on an older driver.
#define KDYNO_NEWER_CUDA_FUNCTIONS(X) \
  X(cuCtxRecordEvent) X(cuCtxWaitEvent) X(cuFuncGetName) X(cuFuncGetParamInfo) \
  X(cuModuleEnumerateFunctions) X(cuModuleGetFunctionCount)
// clang-format on

namespace kdyno {

struct Driver {
  // Opens and initializes the driver, for the life of the process, which must not fork afterwards.
  // An error says whether the driver is missing, too old, or without a device.
  static absl::StatusOr<Driver> Open();

  // The code of the status tells who is to blame:
  //   Aborted            a kernel faulted, and the context is lost
  //   InvalidArgument    a kernel's code or launch was refused
  //   ResourceExhausted  the GPU's memory ran out
  //   Unavailable        the hardware or the driver failed
  //   Internal           anything else
  absl::Status Check(CUresult result, std::string_view activity) const;

  absl::StatusOr<int> Attribute(CUdevice device, CUdevice_attribute attribute) const;

  std::filesystem::path library;

  // NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define KDYNO_DECLARE(name) decltype(&::name) name = nullptr;
  KDYNO_CUDA_FUNCTIONS(KDYNO_DECLARE)
  KDYNO_NEWER_CUDA_FUNCTIONS(KDYNO_DECLARE)
#undef KDYNO_DECLARE
  // NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
};

}  // namespace kdyno

// Calls a function of the driver, and returns its error from the caller.
#define KDYNO_CUDA(driver, function, ...) \
  KDYNO_RETURN_IF_ERROR((driver).Check((driver).function(__VA_ARGS__), #function))

#endif  // KDYNO_WORKER_CUDA_DRIVER_H_
