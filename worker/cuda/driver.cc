#include "worker/cuda/driver.h"

#include <dlfcn.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

#define KDYNO_QUOTE(name) #name

namespace kdyno {
namespace {

constexpr int kOldestVersion = 12000;

template <typename Function>
bool Find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

absl::Status RequireVersion(void* library) {
  int version = 0;
  if (decltype(&cuDriverGetVersion) get; Find(library, "cuDriverGetVersion", get)) {
    if (get(&version) == CUDA_ERROR_STUB_LIBRARY) {
      return absl::FailedPreconditionError(
          "no CUDA driver: libcuda.so.1 is the toolkit's stub; take its folder out of "
          "LD_LIBRARY_PATH");
    }
  }
  if (version >= kOldestVersion) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the CUDA driver is too old: it has CUDA ", version / 1000, ".",
                   version % 1000 / 10, ", and kdyno needs 12.0, which came with driver 525"));
}

// What to look for in a kernel that caused it, for the errors that end a context.
const char* RemedyForFault(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
      return "check its bounds, its launch, and the shapes and dtypes that it was given";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
      return "check the alignment of its vector accesses";
    case CUDA_ERROR_ASSERT:
      return "the assertion is in its output";
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
      return "look for a trap, or an access outside its shared memory";
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
      return "look for deep recursion";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
      return "the GPU drives a display, which limits how long a kernel may run";
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
      return "compute-sanitizer can tell where";
    default:
      return nullptr;
  }
}

absl::StatusCode CodeOf(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return absl::StatusCode::kResourceExhausted;
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_OPERATING_SYSTEM:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_SYSTEM_NOT_READY:
    case CUDA_ERROR_MPS_RPC_FAILURE:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
      return absl::StatusCode::kUnavailable;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
      return absl::StatusCode::kInvalidArgument;
    default:
      return absl::StatusCode::kInternal;
  }
}

}  // namespace

absl::StatusOr<Driver> Driver::Open() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("no CUDA driver: ", dlerror(),  // NOLINT(concurrency-mt-unsafe)
                     ". Install NVIDIA's driver, or put its folder in LD_LIBRARY_PATH"));
  }
  KDYNO_RETURN_IF_ERROR(RequireVersion(library));

  Driver driver;
  std::string missing;
#define KDYNO_REQUIRE(name) \
  if (!Find(library, KDYNO_QUOTE(name), driver.name)) missing = KDYNO_QUOTE(name);
#define KDYNO_TRY(name) Find(library, KDYNO_QUOTE(name), driver.name);
  KDYNO_CUDA_FUNCTIONS(KDYNO_REQUIRE)
  KDYNO_NEWER_CUDA_FUNCTIONS(KDYNO_TRY)
  if (!missing.empty()) return absl::FailedPreconditionError("the CUDA driver lacks " + missing);
  if (Dl_info info; dladdr(reinterpret_cast<void*>(driver.cuInit), &info) != 0)
    driver.library = info.dli_fname;

  const CUresult result = driver.cuInit(0);
  if (result == CUDA_SUCCESS) return driver;
  if (result != CUDA_ERROR_NO_DEVICE)
    return absl::FailedPreconditionError(
        driver.Check(result, "the CUDA driver cannot start").message());
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
  return absl::FailedPreconditionError(absl::StrCat(
      "no CUDA device: the driver finds none",
      visible != nullptr ? absl::StrCat(" with CUDA_VISIBLE_DEVICES='", visible, "'") : ""));
}

absl::Status Driver::Check(CUresult result, std::string_view activity) const {
  if (result == CUDA_SUCCESS) [[likely]]
    return absl::OkStatus();
  const char* name = nullptr;
  const char* meaning = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &meaning);
  const std::string error = name != nullptr && meaning != nullptr
                                ? absl::StrCat(name, " (", meaning, ")")
                                : absl::StrCat("CUDA error ", static_cast<int>(result));
  // Whichever call comes next reports a fault, so that call's name would mislead.
  if (const char* remedy = RemedyForFault(result))
    return absl::AbortedError(absl::StrCat(error, ": ", remedy));
  return {CodeOf(result), absl::StrCat(activity, ": ", error)};
}

absl::StatusOr<int> Driver::Attribute(CUdevice device, CUdevice_attribute attribute) const {
  int value = 0;
  KDYNO_CUDA(*this, cuDeviceGetAttribute, &value, attribute, device);
  return value;
}

}  // namespace kdyno
