#include "core/target/gpu_generation.h"

#include <algorithm>
#include <string>

#include "absl/strings/numbers.h"

namespace kdyno {
namespace {

constexpr GpuGeneration kGenerations[] = {
    {50, 48, 2048, 5},    {52, 48, 2048, 24},   {53, 48, 2048, 2},     {60, 48, 2048, 56},
    {61, 48, 2048, 28},   {62, 48, 2048, 2},    {70, 96, 2048, 80},    {72, 96, 2048, 8},
    {75, 64, 1024, 40},   {80, 163, 2048, 108}, {86, 99, 1536, 82},    {87, 163, 1536, 16},
    {89, 99, 1536, 128},  {90, 227, 2048, 132}, {100, 227, 2048, 148}, {103, 227, 2048, 148},
    {110, 227, 1536, 20}, {120, 99, 1536, 170}, {121, 99, 1536, 48}};

}  // namespace

std::optional<int> CapabilityOf(const Target& target) {
  std::string digits = target.GetString("arch").value_or("");
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  int capability;
  return absl::SimpleAtoi(digits, &capability) ? std::optional(capability) : std::nullopt;
}

const GpuGeneration* FindGeneration(int capability) {
  const auto* found = std::ranges::find(kGenerations, capability, &GpuGeneration::capability);
  return found == std::end(kGenerations) ? nullptr : found;
}

}  // namespace kdyno
