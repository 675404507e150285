#include "worker/sandbox/arena.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/status_macros.h"
#include "worker/sandbox/cache_flush.h"

namespace kdyno {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kLeastRedZone = 4 * kCacheLine;

bool IsAll(std::string_view bytes, char paint) {
  return bytes[0] == paint && bytes.substr(1) == bytes.substr(0, bytes.size() - 1);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Arena>> Arena::Create(std::span<const TensorSpec> tensors,
                                                     Granularity granularity) {
  const size_t page = std::max<size_t>(getpagesize(), granularity.page);
  std::vector<Tensor> placed;
  size_t size = 0;
  for (const TensorSpec& tensor : tensors) {
    // Staggered, since tensors at equal offsets in their pages compete for the same cache sets.
    const size_t front = kLeastRedZone + placed.size() % 8 * 7 * granularity.alignment;
    const size_t region = (front + tensor.bytes() + kLeastRedZone + page - 1) / page * page;
    placed.push_back({{size, region, front, tensor.bytes()},
                      static_cast<char>(RedZonePaint(tensor.writable(), tensor.argument))});
    size += region;
  }
  KDYNO_ASSIGN_OR_RETURN(Mapping memory, Mapping::CreateShared(size));
  return std::unique_ptr<Arena>(new Arena(std::move(memory), std::move(placed)));
}

Arena::Arena(Mapping memory, std::vector<Tensor> tensors)
    : memory_(std::move(memory)), tensors_(std::move(tensors)) {
  PaintRedZones();
}

std::span<char> Arena::ElementsOf(size_t tensor) {
  const TensorPlace& place = PlaceOf(tensor);
  return memory_.bytes().subspan(place.region_offset + place.front_size, place.size);
}

std::string_view Arena::View(size_t tensor) const {
  const TensorPlace& place = PlaceOf(tensor);
  return memory_.view().substr(place.region_offset + place.front_size, place.size);
}

std::optional<int64_t> Arena::FindRedZoneDamage(size_t tensor) const {
  const auto& [place, paint] = tensors_[tensor];
  const std::string_view region = memory_.view().substr(place.region_offset, place.region_size);
  const std::string_view front = region.substr(0, place.front_size);
  const std::string_view back = region.substr(place.front_size + place.size);
  if (!IsAll(back, paint)) return place.size + back.find_first_not_of(paint);
  if (!IsAll(front, paint)) return front.find_last_not_of(paint) - front.size();
  return std::nullopt;
}

void Arena::PaintRedZones() {
  for (const auto& [place, paint] : tensors_) {
    const std::span<char> region = memory_.bytes().subspan(place.region_offset, place.region_size);
    std::ranges::fill(region.first(place.front_size), paint);
    std::ranges::fill(region.subspan(place.front_size + place.size), paint);
  }
}

void Arena::FlushFromCaches(size_t tensor) { FlushCaches(ElementsOf(tensor)); }

}  // namespace kdyno
