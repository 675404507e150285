#include "worker/cuda/parcel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "core/base/status_macros.h"
#include "worker/cuda/cuda_protocol.h"

namespace kdyno {
namespace {

// Below this, fetching and comparing an output costs about as much as a call's launches.
constexpr size_t kLargeBytes = 128 << 10;
constexpr size_t kAlignment = 256;

// Never above it, so that the GPU accepts nothing that the host would refuse.
float RoundDown(double tolerance) {
  const auto nearest =
      static_cast<float>(std::min<double>(tolerance, std::numeric_limits<float>::max()));
  return nearest > tolerance ? std::nextafter(nearest, -1.0f) : nearest;
}

bool IsCompared(size_t t, const CallPlan& plan) {
  return plan.expected != nullptr && (*plan.expected)[t];
}

}  // namespace

bool MustBeFetched(const TensorSpec& tensor, size_t t, const CallPlan& plan) {
  if (IsCompared(t, plan)) return plan.untimed || tensor.bytes() < kLargeBytes;
  return plan.untimed && tensor.writable();
}

absl::StatusOr<Mapping> PackParcel(std::span<const TensorSpec> tensors, size_t arguments,
                                   const CallPlan& plan) {
  std::vector<ParcelEntry> entries(arguments);
  size_t size = 0;
  const auto reserve = [&](size_t bytes) {
    const size_t offset = size;
    size += (bytes / kAlignment + 1) * kAlignment;
    return offset;
  };
  reserve(std::span(entries).size_bytes());
  for (size_t t = 0; t < tensors.size(); ++t) {
    const TensorSpec& tensor = tensors[t];
    ParcelEntry& entry = entries[tensor.argument];
    if (tensor.readable()) entry.input = reserve(tensor.bytes());
    entry.fetch = MustBeFetched(tensor, t, plan);
    if (!IsCompared(t, plan) || entry.fetch) continue;
    entry.expected = reserve(tensor.bytes());
    if (!(*plan.expected)[t]->tolerances.empty())
      entry.tolerances = reserve(tensor.elements() * sizeof(float));
  }

  KDYNO_ASSIGN_OR_RETURN(Mapping parcel, Mapping::CreateShared(size));
  char* const bytes = parcel.bytes().data();
  std::ranges::copy(entries, reinterpret_cast<ParcelEntry*>(bytes));
  for (size_t t = 0; t < tensors.size(); ++t) {
    const ParcelEntry& entry = entries[tensors[t].argument];
    if (entry.input != ParcelEntry::kAbsent) std::ranges::copy(plan.inputs[t], bytes + entry.input);
    if (entry.expected == ParcelEntry::kAbsent) continue;
    const ExpectedTensor& expected = *(*plan.expected)[t];
    std::ranges::copy(expected.values, bytes + entry.expected);
    std::ranges::transform(expected.tolerances, reinterpret_cast<float*>(bytes + entry.tolerances),
                           RoundDown);
  }
  return parcel;
}

}  // namespace kdyno
