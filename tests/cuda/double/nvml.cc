// A double of NVML. It has no function that changes a setting. A test steers it through files in
// the double's folder: `throttled` counts the readings that are still to be, and `processes` the
// contexts. `arriving` takes the place of `processes` after one reading.
#include <nvml.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

constexpr unsigned kFullMhz = 1980;
constexpr unsigned kThrottledMhz = 1200;
constexpr unsigned kMemoryMhz = 2619;

bool initialized = false;

std::string PathOf(const char* name) {
  return std::string(std::getenv("CUDA_DOUBLE_FOLDER")) + "/" + name;
}

unsigned Read(const char* name) {
  unsigned value = 0;
  std::ifstream(PathOf(name)) >> value;
  return value;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
nvmlReturn_t nvmlInit_v2() {
  initialized = true;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* id, nvmlDevice_t* device) {
  if (!initialized) return NVML_ERROR_UNINITIALIZED;
  *device = reinterpret_cast<nvmlDevice_t>(&initialized);
  return std::string(id).starts_with("0000:") ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t, nvmlClockType_t type, unsigned* mhz) {
  *mhz = type == NVML_CLOCK_MEM ? kMemoryMhz : Read("throttled") > 0 ? kThrottledMhz : kFullMhz;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t, nvmlClockType_t type, unsigned* mhz) {
  *mhz = type == NVML_CLOCK_MEM ? kMemoryMhz : kFullMhz;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t, unsigned long long* reasons) {
  const unsigned left = Read("throttled");
  *reasons = left > 0 ? nvmlClocksEventReasonSwThermalSlowdown
                      : nvmlClocksEventReasonApplicationsClocksSetting;
  if (left > 0) std::ofstream(PathOf("throttled")) << left - 1;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t, unsigned* count,
                                                     nvmlProcessInfo_t*) {
  const unsigned room = *count;
  *count = Read("processes");
  std::rename(PathOf("arriving").c_str(), PathOf("processes").c_str());
  return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
