// The double's memory. An address of the device is one of the host.
#include <sys/mman.h>

#include <cstring>
#include <iterator>
#include <map>
#include <set>

#include "tests/cuda/double/state.h"

namespace {

using driver_double::gpu;
using Ranges = std::map<CUdeviceptr, size_t>;

constexpr size_t kGranule = 2 << 20;

Ranges reserved, mapped, accessible;
std::map<CUmemGenericAllocationHandle, size_t> handles;
std::set<void*> host_mapped;

// NOLINTNEXTLINE(performance-no-int-to-ptr)
void* PointerTo(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

bool Holds(const Ranges& ranges, CUdeviceptr address, size_t size) {
  const auto next = ranges.upper_bound(address);
  if (next == ranges.begin()) return false;
  const auto& [start, length] = *std::prev(next);
  return address + size <= start + length;
}

bool IsWhole(const Ranges& ranges, CUdeviceptr address, size_t size) {
  return ranges.contains(address) && ranges.at(address) == size;
}

bool Fits(size_t size) {
  // A full GPU refuses this many bytes, or more.
  const size_t refused = driver_double::Steering("full");
  if (refused > 0 && size >= refused) return false;
  for (const auto& [address, other] : accessible) size += other;
  return size <= driver_double::kMemoryBytes;
}

CUdeviceptr Reserve(size_t size) {
  void* start =
      mmap(nullptr, size + kGranule, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return (reinterpret_cast<CUdeviceptr>(start) + kGranule - 1) / kGranule * kGranule;
}

// New memory is not zeroed.
void Open(CUdeviceptr address, size_t size) {
  mprotect(PointerTo(address), size, PROT_READ | PROT_WRITE);
  std::memset(PointerTo(address), 0xcd, std::min(size, kGranule));
  accessible[address] = size;
}

void Close(CUdeviceptr address) {
  std::ignore = mmap(PointerTo(address), accessible[address], PROT_NONE,
                     MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  accessible.erase(address);
}

bool IsOnDevice(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id == 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuMemGetAllocationGranularity(size_t* granule, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags) {
  REQUIRE(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED && IsOnDevice(properties->location),
          INVALID_VALUE)
  *granule = kGranule;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr,
                             unsigned long long flags) {
  REQUIRE(driver_double::Setting("CUDA_DOUBLE_MAPS_MEMORY", 1), NOT_SUPPORTED)
  REQUIRE(size > 0 && size % kGranule == 0 && (alignment & (alignment - 1)) == 0 && flags == 0,
          INVALID_VALUE)
  reserved[*address = Reserve(size)] = size;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  REQUIRE(IsWhole(reserved, address, size) &&
              mapped.lower_bound(address) == mapped.lower_bound(address + size),
          INVALID_VALUE)
  reserved.erase(address);
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  REQUIRE_CONTEXT()
  REQUIRE(size > 0 && size % kGranule == 0 && flags == 0 && IsOnDevice(properties->location),
          INVALID_VALUE)
  if (!Fits(size)) return CUDA_ERROR_OUT_OF_MEMORY;
  static CUmemGenericAllocationHandle last = 0;
  handles[*handle = ++last] = size;
  return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  REQUIRE(handles.erase(handle) == 1, INVALID_VALUE)
  return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  REQUIRE(address % kGranule == 0 && offset == 0 && flags == 0 && handles.contains(handle) &&
              handles[handle] == size,
          INVALID_VALUE)
  REQUIRE(Holds(reserved, address, size) && !Holds(mapped, address, 1), INVALID_VALUE)
  mapped[address] = size;
  return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* access,
                        size_t count) {
  REQUIRE(IsWhole(mapped, address, size) && count == 1 && IsOnDevice(access->location),
          INVALID_VALUE)
  if (access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) Open(address, size);
  return CUDA_SUCCESS;
}

// It need not wait for work that uses the memory, which then faults.
CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  REQUIRE(IsWhole(mapped, address, size), INVALID_VALUE)
  mapped.erase(address);
  Close(address);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  REQUIRE_CONTEXT()
  REQUIRE(size > 0, INVALID_VALUE)
  if (!Fits(size)) return CUDA_ERROR_OUT_OF_MEMORY;
  Open(*address = Reserve(size), size);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  REQUIRE_CONTEXT()
  REQUIRE(accessible.contains(address) && !mapped.contains(address), INVALID_VALUE)
  gpu.Drain();
  Close(address);
  return gpu.fault();
}

CUresult cuMemHostAlloc(void** memory, size_t size, unsigned flags) {
  REQUIRE_CONTEXT()
  *memory = std::malloc(size);
  if ((flags & CU_MEMHOSTALLOC_DEVICEMAP) != 0) host_mapped.insert(*memory);
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned flags) {
  REQUIRE_CONTEXT()
  REQUIRE(host_mapped.contains(memory) && flags == 0, INVALID_VALUE)
  *address = reinterpret_cast<CUdeviceptr>(memory);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  REQUIRE_CONTEXT()
  REQUIRE(Holds(accessible, to, size), INVALID_VALUE)
  if (gpu.Drain() == CUDA_SUCCESS) std::memcpy(PointerTo(to), from, size);
  return gpu.fault();
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  REQUIRE_CONTEXT()
  REQUIRE(Holds(accessible, from, size), INVALID_VALUE)
  if (gpu.Drain() == CUDA_SUCCESS) std::memcpy(to, PointerTo(from), size);
  return gpu.fault();
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
