#include "worker/cuda/gpu.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <thread>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/target/host.h"
#include "core/target/target.h"
#include "worker/cuda/driver.h"

namespace kdyno {
namespace {

// The last command's embedded worker may be on its way out.
constexpr std::chrono::seconds kHoldPatience(3);
constexpr int kOldestMajor = 6;

std::string Format(const CUuuid& uuid) {
  std::string text = absl::BytesToHexString({uuid.bytes, sizeof uuid.bytes});
  for (const size_t dash : {20, 16, 12, 8}) text.insert(dash, "-");
  return text;
}

absl::StatusOr<std::string> DetectTarget(const Driver& driver, CUdevice device,
                                         const std::string& arch) {
  std::string json = absl::StrCat(R"({"kind": "cuda", "arch": ")", arch, R"(", "host": )",
                                  DetectHostTarget(1).ToJson());
  for (const auto& [option, attribute] :
       {std::pair<std::string_view, CUdevice_attribute>("max_threads_per_block",
                                                        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        {"max_shared_memory_per_block", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
        {"registers_per_block", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK},
        {"l2_cache_size_bytes", CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
        {"thread_warp_size", CU_DEVICE_ATTRIBUTE_WARP_SIZE}}) {
    KDYNO_ASSIGN_OR_RETURN(const int value, driver.Attribute(device, attribute));
    absl::StrAppend(&json, ", \"", option, "\": ", value);
  }
  KDYNO_ASSIGN_OR_RETURN(const Target target, Target::Parse(json + "}"));
  return target.ToJson();
}

absl::StatusOr<Gpu> Describe(const Driver& driver, int ordinal) {
  CUdevice device = 0;
  std::array<char, 256> name = {};
  std::array<char, 32> bus_id = {};
  CUuuid uuid = {};
  size_t memory_bytes = 0;
  KDYNO_CUDA(driver, cuDeviceGet, &device, ordinal);
  KDYNO_CUDA(driver, cuDeviceGetName, name.data(), name.size() - 1, device);
  KDYNO_CUDA(driver, cuDeviceGetPCIBusId, bus_id.data(), bus_id.size() - 1, device);
  KDYNO_CUDA(driver, cuDeviceGetUuid_v2, &uuid, device);
  KDYNO_CUDA(driver, cuDeviceTotalMem, &memory_bytes, device);
  KDYNO_ASSIGN_OR_RETURN(const int major,
                         driver.Attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  KDYNO_ASSIGN_OR_RETURN(const int minor,
                         driver.Attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  KDYNO_ASSIGN_OR_RETURN(const int mode,
                         driver.Attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE));
  const std::string arch = absl::StrCat("sm_", major, minor);
  KDYNO_ASSIGN_OR_RETURN(std::string target, DetectTarget(driver, device, arch));
  const std::string model = ToValidUtf8(absl::StrCat(name.data(), " (", arch, ")"));
  if (major < kOldestMajor)
    return absl::FailedPreconditionError(absl::StrCat(model, " is too old: kdyno needs sm_60"));

  const bool is_partition = absl::StrContains(model, " MIG ");
  return Gpu{.ordinal = ordinal,
             .model = model,
             .uuid = (is_partition ? "MIG-" : "GPU-") + Format(uuid),
             .bus_id = bus_id.data(),
             .target = std::move(target),
             .memory_bytes = static_cast<int64_t>(memory_bytes),
             .is_partition = is_partition,
             .has_one_context = mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS,
             .driver = driver.library};
}

}  // namespace

absl::StatusOr<std::vector<Gpu>> FindGpus(std::optional<int> ordinal) {
  KDYNO_ASSIGN_OR_RETURN(const Driver driver, Driver::Open());
  int count = 0;
  KDYNO_CUDA(driver, cuDeviceGetCount, &count);
  if (ordinal.value_or(0) >= count) {
    return absl::FailedPreconditionError(
        absl::StrCat("no CUDA device ", ordinal.value_or(0), ": the driver finds ", count,
                     ", counted from 0 among those that CUDA_VISIBLE_DEVICES leaves"));
  }
  std::vector<Gpu> gpus;
  absl::Status error;
  for (int i = ordinal.value_or(0); i <= ordinal.value_or(count - 1); ++i) {
    absl::StatusOr<Gpu> gpu = Describe(driver, i);
    error.Update(WithContext(gpu.status(), absl::StrCat("cuda:", i)));
    if (gpu.ok()) gpus.push_back(*std::move(gpu));
  }
  if (gpus.empty()) return error;
  return gpus;
}

// A name in the abstract namespace of sockets needs no file, holds between users, and ends with its
// process. Nothing listens there.
absl::StatusOr<UniqueFd> HoldGpu(const Gpu& gpu) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length =
      ("kdyno-" + gpu.uuid).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  UniqueFd hold(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto deadline = std::chrono::steady_clock::now() + kHoldPatience;
  while (bind(hold.get(), reinterpret_cast<const sockaddr*>(&address),
              offsetof(sockaddr_un, sun_path) + 1 + length) != 0) {
    if (errno != EADDRINUSE) return absl::ErrnoToStatus(errno, "cannot reserve the GPU");
    if (std::chrono::steady_clock::now() > deadline) {
      return absl::FailedPreconditionError(
          "another kdyno worker holds this GPU: stop it, or send the work to its coordinator");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return hold;
}

}  // namespace kdyno
