#include "worker/cuda/sandbox/device_memory.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// Wide enough for an index that is off by whole rows or planes.
constexpr size_t kGuardSize = size_t{256} << 20;

}  // namespace

absl::StatusOr<std::unique_ptr<DeviceMemory>> DeviceMemory::Allocate(const Context& context,
                                                                     size_t bytes) {
  std::unique_ptr<DeviceMemory> memory(new DeviceMemory(context.driver()));
  memory->size_ = RoundUp(std::max<size_t>(bytes, 1), 256);
  if (context.traits().maps_memory != 0) {
    KDYNO_RETURN_IF_ERROR(memory->Map(context.device(), memory->size_));
  } else {
    KDYNO_CUDA(context.driver(), cuMemAlloc, &memory->address_, memory->size_);
  }
  return memory;
}

absl::Status DeviceMemory::Map(CUdevice device, size_t bytes) {
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  size_t granule = 0;
  KDYNO_CUDA(driver_, cuMemGetAllocationGranularity, &granule, &properties,
             CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  size_ = RoundUp(bytes, granule);
  KDYNO_CUDA(driver_, cuMemAddressReserve, &reserved_, size_ + 2 * kGuardSize, granule, 0, 0);

  CUmemGenericAllocationHandle pages = 0;
  KDYNO_CUDA(driver_, cuMemCreate, &pages, size_, &properties, 0);
  // From here on the mapping keeps them.
  const absl::Cleanup release = [&] { driver_.cuMemRelease(pages); };
  KDYNO_CUDA(driver_, cuMemMap, reserved_ + kGuardSize, size_, 0, pages, 0);
  address_ = reserved_ + kGuardSize;
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  KDYNO_CUDA(driver_, cuMemSetAccess, address_, size_, &access, 1);
  return absl::OkStatus();
}

DeviceMemory::~DeviceMemory() {
  if (reserved_ == 0) {
    if (address_ != 0) driver_.cuMemFree(address_);
    return;
  }
  if (address_ != 0) driver_.cuMemUnmap(address_, size_);
  driver_.cuMemAddressFree(reserved_, size_ + 2 * kGuardSize);
}

}  // namespace kdyno
