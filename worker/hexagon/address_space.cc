#include "worker/hexagon/address_space.h"

#include <algorithm>
#include <utility>

namespace kdyno {
namespace {

// All the guards share this, so that of a few tensors each has as much as on a CPU.
constexpr uint32_t kAllGuardBytes = 1 << 30;

static_assert(kMaxSandboxArguments <= kHexagonMostTensors &&
              2 * kMaxSandboxArguments <= kHexagonStackWords);

}  // namespace

AddressSpace::AddressSpace(std::vector<SandboxArgument> arguments)
    : arguments_(std::move(arguments)) {
  const auto guards = std::ranges::count(arguments_, true, &SandboxArgument::is_tensor) + 2;
  guard_bytes_ = kAllGuardBytes / kHexagonPage / guards * kHexagonPage;
  size_ = guard_bytes_ + kHexagonStackBytes + guard_bytes_;
  for (const SandboxArgument& argument : arguments_) {
    regions_.push_back(size_);
    if (argument.is_tensor) size_ += argument.place.region_size + guard_bytes_;
  }
}

void AddressSpace::Describe(HexagonMailbox& mailbox) const {
  mailbox.reserved_bytes = size_;
  mailbox.stack_offset = guard_bytes_ + kHexagonStackBytes;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (!arguments_[i].is_tensor) continue;
    const TensorPlace& place = arguments_[i].place;
    mailbox.regions[mailbox.region_count++] = {static_cast<uint32_t>(place.region_offset),
                                               static_cast<uint32_t>(place.region_size),
                                               regions_[i]};
  }
}

void AddressSpace::PassArguments(HexagonMailbox& mailbox) const {
  // The registers and then the stack are one row of words, in which 64 bits take an even pair.
  size_t word = 0;
  const auto pass = [&](uint64_t bits) {
    (word < kHexagonRegisterWords ? mailbox.registers[word]
                                  : mailbox.stack[word - kHexagonRegisterWords]) = bits;
    ++word;
  };
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const SandboxArgument& argument = arguments_[i];
    if (argument.is_tensor) {
      pass(mailbox.reserved + regions_[i] + argument.place.front_size);
    } else if (InfoOf(argument.dtype).size <= sizeof(uint32_t)) {
      pass(argument.scalar_bits);
    } else {
      word += word % 2;
      pass(argument.scalar_bits);
      pass(argument.scalar_bits >> 32);
    }
  }
}

std::optional<AddressSpace::GuardHit> AddressSpace::FindGuard(uint32_t offset) const {
  std::optional<GuardHit> nearest;
  int64_t least_distance = int64_t{guard_bytes_} + 1;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (!arguments_[i].is_tensor) continue;
    const TensorPlace& place = arguments_[i].place;
    const int64_t in_region = int64_t{offset} - regions_[i];
    const int64_t distance =
        std::max(-in_region, in_region - static_cast<int64_t>(place.region_size) + 1);
    if (distance >= least_distance) continue;
    least_distance = distance;
    nearest = {static_cast<int>(i), in_region - static_cast<int64_t>(place.front_size)};
  }
  return nearest;
}

}  // namespace kdyno
