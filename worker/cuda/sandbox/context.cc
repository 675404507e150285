#include "worker/cuda/sandbox/context.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr uint64_t kBlockThreads = 256;
constexpr uint64_t kBlocksPerMultiprocessor = 8;
constexpr uint64_t kAllThreads = uint64_t{1} << 32;

}  // namespace

absl::StatusOr<std::unique_ptr<Context>> Context::Create() {
  KDYNO_ASSIGN_OR_RETURN(Driver driver, Driver::Open());
  std::unique_ptr<Context> context(new Context(std::move(driver)));
  KDYNO_RETURN_IF_ERROR(context->Start());
  return context;
}

absl::Status Context::Start() {
  KDYNO_CUDA(driver_, cuDeviceGet, &device_, 0);
  int major = 0, minor = 0;
  for (const auto& [value, attribute] :
       {std::pair(&traits_.multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        {&traits_.l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
        {&traits_.most_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
        {&traits_.maps_memory, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED},
        {&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}}) {
    KDYNO_ASSIGN_OR_RETURN(*value, driver_.Attribute(device_, attribute));
  }
  traits_.architecture = 10 * major + minor;
  KDYNO_CUDA(driver_, cuDevicePrimaryCtxRetain, &handle_, device_);
  KDYNO_CUDA(driver_, cuCtxSetCurrent, handle_);

  KDYNO_CUDA(driver_, cuMemAlloc, &sink_, sizeof(DeviceWord));

  CUmodule module = nullptr;
  KDYNO_CUDA(driver_, cuModuleLoadDataEx, &module, kRigPtx, 0, nullptr, nullptr);
  for (const auto& [function, name] : {std::pair<CUfunction*, const char*>(&stage_, "KdynoStage"),
                                       {&inspect_, "KdynoInspect"},
                                       {&read_, "KdynoRead"},
                                       {&soil_, "KdynoSoil"},
                                       {&hold_, "KdynoHold"},
                                       {&nothing_, "KdynoNothing"}}) {
    KDYNO_CUDA(driver_, cuModuleGetFunction, function, module, name);
  }
  KDYNO_CUDA(driver_, cuFuncSetAttribute, soil_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
             traits_.most_shared_bytes);
  return absl::OkStatus();
}

template <typename... Words>
absl::Status Context::Launch(CUfunction function, uint64_t threads, Words... words) const {
  static_assert(((sizeof words == sizeof(DeviceWord)) && ...));
  std::array<void*, sizeof...(words)> parameters = {&words...};
  const uint64_t block = std::clamp<uint64_t>(threads, 1, kBlockThreads);
  const uint64_t blocks =
      std::clamp<uint64_t>(threads / block, 1, kBlocksPerMultiprocessor * traits_.multiprocessors);
  KDYNO_CUDA(driver_, cuLaunchKernel, function, blocks, 1, 1, block, 1, 1, 0, nullptr,
             parameters.empty() ? nullptr : parameters.data(), nullptr);
  return absl::OkStatus();
}

// The driver's own copy may use another engine, and the handover would fall into a kernel's time.
absl::Status Context::Copy(CUdeviceptr to, CUdeviceptr from, uint64_t bytes) const {
  return Launch(stage_, bytes / 8, to, from, uint64_t{0}, bytes);
}

absl::Status Context::Fill(CUdeviceptr to, uint64_t pattern, uint64_t bytes) const {
  return Launch(stage_, bytes / 8, to, CUdeviceptr{0}, pattern, bytes);
}

absl::Status Context::Inspect(CUdeviceptr tasks, CUdeviceptr results, uint64_t count) const {
  return Launch(inspect_, kAllThreads, tasks, results, count);
}

absl::Status Context::Read(CUdeviceptr from, uint64_t bytes) const {
  return Launch(read_, bytes / 8, from, bytes / 8, sink_);
}

// Such large blocks spread over all multiprocessors, and some of those have room for two.
absl::Status Context::SoilSharedMemory(uint64_t poison_round) const {
  // NaN, which a maximum ignores, then huge values of each sign, in every type of float.
  constexpr std::array<DeviceWord, 3> kPatterns = {0xffff'ffff, 0x7b6d'7b6d, 0xfb6d'fb6d};
  DeviceWord words = traits_.most_shared_bytes / sizeof(unsigned);
  DeviceWord pattern = kPatterns[poison_round % kPatterns.size()];
  std::array<void*, 2> parameters = {&words, &pattern};
  KDYNO_CUDA(driver_, cuLaunchKernel, soil_, 2 * traits_.multiprocessors, 1, 1, kBlockThreads, 1, 1,
             traits_.most_shared_bytes, nullptr, parameters.data(), nullptr);
  return absl::OkStatus();
}

absl::Status Context::Hold(CUdeviceptr gate, double patience_seconds) const {
  return Launch(hold_, 1, gate, static_cast<uint64_t>(patience_seconds * 1e9));
}

absl::Status Context::LaunchNothing() const { return Launch(nothing_, 1); }

absl::Status Context::Synchronize() const {
  return driver_.Check(driver_.cuCtxSynchronize(), "cuCtxSynchronize");
}

}  // namespace kdyno
