#include "worker/cuda/monitor.h"

#include <dlfcn.h>
#include <nvml.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

namespace kdyno {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kReadingLasts(5);
// A GPU reports its power cap whenever it nears it, also at full speed.
constexpr double kThrottledBelow = 0.97;

// The others, such as a clock that the administrator set, do not pass.
constexpr std::pair<uint64_t, std::string_view> kReasons[] = {
    {nvmlClocksEventReasonSwPowerCap, "power cap"},
    {nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown,
     "temperature"},
    {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power brake"},
    {nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown"}};

}  // namespace

struct Monitor::Nvml {
  // Or null.
  static std::unique_ptr<Nvml> Open(const std::string& bus_id) {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (library == nullptr) return nullptr;
    const auto find = [&](auto& function, const char* name) {
      function =
          reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
      return function != nullptr;
    };
    auto nvml = std::make_unique<Nvml>();
    decltype(&nvmlInit_v2) init = nullptr;
    decltype(&nvmlDeviceGetHandleByPciBusId_v2) get_device = nullptr;
    const bool works =
        find(init, "nvmlInit_v2") && find(get_device, "nvmlDeviceGetHandleByPciBusId_v2") &&
        find(nvml->get_clock, "nvmlDeviceGetClockInfo") &&
        find(nvml->get_top_clock, "nvmlDeviceGetMaxClockInfo") &&
        find(nvml->get_processes, "nvmlDeviceGetComputeRunningProcesses_v3") &&
        (find(nvml->get_reasons, "nvmlDeviceGetCurrentClocksEventReasons") ||
         find(nvml->get_reasons, "nvmlDeviceGetCurrentClocksThrottleReasons")) &&
        init() == NVML_SUCCESS && get_device(bus_id.c_str(), &nvml->device) == NVML_SUCCESS;
    return works ? std::move(nvml) : nullptr;
  }

  nvmlDevice_t device;
  decltype(&nvmlDeviceGetClockInfo) get_clock;
  decltype(&nvmlDeviceGetMaxClockInfo) get_top_clock;
  decltype(&nvmlDeviceGetCurrentClocksEventReasons) get_reasons;
  decltype(&nvmlDeviceGetComputeRunningProcesses_v3) get_processes;
};

Monitor::Monitor(const Gpu& gpu) : nvml_(Nvml::Open(gpu.bus_id)), is_partition_(gpu.is_partition) {}

Monitor::~Monitor() = default;

std::optional<Monitor::Clocks> Monitor::ReadClocks() {
  if (!nvml_) return std::nullopt;
  const Clock::time_point start = Clock::now();
  if (latest_ && latest_->throttle_reasons.empty() && start < stale_at_) return latest_;
  unsigned sm_mhz = 0, memory_mhz = 0;
  unsigned long long reasons = 0;  // NOLINT(google-runtime-int)
  if (nvml_->get_clock(nvml_->device, NVML_CLOCK_SM, &sm_mhz) != NVML_SUCCESS ||
      nvml_->get_clock(nvml_->device, NVML_CLOCK_MEM, &memory_mhz) != NVML_SUCCESS) {
    return std::nullopt;
  }
  if (nvml_->get_reasons(nvml_->device, &reasons) != NVML_SUCCESS) reasons = 0;

  Clocks clocks = {.sm_mhz = static_cast<int>(sm_mhz), .memory_mhz = static_cast<int>(memory_mhz)};
  for (const auto& [bits, name] : kReasons) {
    if ((reasons & bits) != 0) clocks.throttle_reasons.emplace_back(name);
  }
  if (clocks.throttle_reasons.empty()) free_running_mhz_ = std::max(free_running_mhz_, sm_mhz);
  unsigned full_mhz = free_running_mhz_;
  if (full_mhz == 0) nvml_->get_top_clock(nvml_->device, NVML_CLOCK_SM, &full_mhz);
  if (sm_mhz >= kThrottledBelow * full_mhz) clocks.throttle_reasons.clear();
  // However slow NVML is, it gets at most a tenth of the time.
  stale_at_ = start + std::max<Clock::duration>(kReadingLasts, 10 * (Clock::now() - start));
  return latest_ = std::move(clocks);
}

std::optional<int> Monitor::CountProcesses() const {
  // NVML would count those of the other partitions.
  if (!nvml_ || is_partition_) return std::nullopt;
  unsigned count = 0;
  const nvmlReturn_t result = nvml_->get_processes(nvml_->device, &count, nullptr);
  if (result != NVML_SUCCESS && result != NVML_ERROR_INSUFFICIENT_SIZE) return std::nullopt;
  return count;
}

}  // namespace kdyno
