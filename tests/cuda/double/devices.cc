// The double's start, devices, contexts and errors.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "tests/cuda/double/state.h"

namespace driver_double {
namespace {

pid_t initialized_in = 0;
std::vector<int> visible;
int primary_context;
int resets_at_start = 0;

// The last byte is the device's number.
CUuuid UuidOf(int device) {
  CUuuid uuid = {};
  const int serial = Setting("CUDA_DOUBLE_SERIAL", 0);
  std::memcpy(uuid.bytes, &serial, sizeof serial);
  uuid.bytes[15] = static_cast<char>(device);
  return uuid;
}

// An entry that names no device hides all that follow it.
std::vector<int> VisibleDevices() {
  const int count = Setting("CUDA_DOUBLE_GPUS", 1);
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream entries(list != nullptr ? list : "0,1,2,3,4,5,6,7");
  std::vector<int> devices;
  for (std::string entry; std::getline(entries, entry, ',');) {
    const bool is_uuid = entry.starts_with("GPU-") && entry.size() == 40;
    const int device = is_uuid ? std::stoi(entry.substr(38), nullptr, 16) : std::stoi(entry);
    if (device < 0 || device >= count) break;
    devices.push_back(device);
  }
  return devices;
}

bool MayOpen(const std::string& path, int flags) {
  const int fd = open(path.c_str(), flags);
  return fd >= 0 ? close(fd) == 0 : errno == ENOENT;
}

// The real driver does these, and gives CUDA_ERROR_OPERATING_SYSTEM if a sandbox forbids one.
bool UseOperatingSystem() {
  bool named_thread = false;
  std::thread([&] {
    named_thread =
        MayOpen("/proc/self/task/" + std::to_string(gettid()) + "/comm", O_WRONLY | O_TRUNC);
  }).join();
  std::thread([] { pause(); }).detach();
  const char* extra = std::getenv("CUDA_DOUBLE_NEEDS_FILE");
  return named_thread && socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) >= 0 &&
         memfd_create("cuda", MFD_CLOEXEC) >= 0 &&
         std::ranges::all_of(std::vector<std::string>{"/proc/devices", "/proc/sys/vm/mmap_min_addr",
                                                      "/proc/self/maps", "/sys/bus/pci/devices",
                                                      extra != nullptr ? extra : "/dev/null"},
                             [](const std::string& path) { return MayOpen(path, O_RDONLY); });
}

bool IsExclusive() { return Setting("CUDA_DOUBLE_EXCLUSIVE", 0) != 0; }

bool TakeOnlyContext() {
  sockaddr_un address = {.sun_family = AF_UNIX};
  std::snprintf(address.sun_path + 1, 64, "driver-double-%d", Setting("CUDA_DOUBLE_SERIAL", 0));
  return bind(socket(AF_UNIX, SOCK_STREAM, 0), reinterpret_cast<sockaddr*>(&address),
              sizeof address) == 0;
}

#define ERROR(name, meaning)                            \
  {                                                     \
    CUDA_ERROR_##name, { "CUDA_ERROR_" #name, meaning } \
  }
const std::map<CUresult, std::pair<const char*, const char*>> kErrors = {
    ERROR(INVALID_VALUE, "invalid argument"),
    ERROR(OUT_OF_MEMORY, "out of memory"),
    ERROR(INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    ERROR(UNSUPPORTED_PTX_VERSION, "the provided PTX was compiled with an unsupported toolchain."),
    ERROR(OPERATING_SYSTEM, "OS call failed or operation not supported on this OS"),
    ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(LAUNCH_FAILED, "unspecified launch failure")};

}  // namespace
}  // namespace driver_double

using namespace driver_double;  // NOLINT(google-build-using-namespace)

#define REQUIRE_DEVICE(device)                         \
  REQUIRE(initialized_in == getpid(), NOT_INITIALIZED) \
  REQUIRE((device) >= 0 && (device) < std::ssize(visible), INVALID_DEVICE)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuDriverGetVersion(int* version) {
  *version = DriverVersion();
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0, INVALID_VALUE)
  if (initialized_in == getpid()) return CUDA_SUCCESS;
  REQUIRE(initialized_in == 0, NOT_INITIALIZED)  // It was forked after cuInit.
  if (!UseOperatingSystem()) return CUDA_ERROR_OPERATING_SYSTEM;
  visible = VisibleDevices();
  if (visible.empty()) return CUDA_ERROR_NO_DEVICE;
  initialized_in = getpid();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = kErrors.contains(error) ? kErrors.at(error).first : nullptr;
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char** meaning) {
  *meaning = kErrors.contains(error) ? kErrors.at(error).second : nullptr;
  return *meaning != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
  REQUIRE_DEVICE(0)
  *count = static_cast<int>(visible.size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  REQUIRE_DEVICE(ordinal)
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  REQUIRE_DEVICE(device)
  std::snprintf(name, size, "Driver double %d", visible[device]);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice device) {
  REQUIRE_DEVICE(device)
  REQUIRE(size >= 13, INVALID_VALUE)
  std::snprintf(id, size, "0000:%02X:00.0", visible[device]);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  REQUIRE_DEVICE(device)
  *uuid = UuidOf(visible[device]);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  REQUIRE_DEVICE(device)
  *bytes = kMemoryBytes;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  REQUIRE_DEVICE(device)
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, kArchitecture / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, kArchitecture % 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
       IsExclusive() ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS : CU_COMPUTEMODE_DEFAULT},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, kCacheBytes},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, kMostSharedBytes},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
      {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
       Setting("CUDA_DOUBLE_MAPS_MEMORY", 1)},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32}};
  REQUIRE(values.contains(attribute), INVALID_VALUE)
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  REQUIRE_DEVICE(device)
  static const bool kIsAvailable = !IsExclusive() || TakeOnlyContext();
  REQUIRE(kIsAvailable, DEVICE_UNAVAILABLE)
  resets_at_start = Steering("resets");
  *context = reinterpret_cast<CUcontext>(&primary_context);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  REQUIRE(context == reinterpret_cast<CUcontext>(&primary_context), INVALID_CONTEXT)
  has_current_context = true;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  REQUIRE_CONTEXT()
  if (Steering("resets") != resets_at_start) gpu.Ruin();
  return gpu.Drain();
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
