#include "server/queue/census.h"

#include <algorithm>

#include "core/target/processor.h"

namespace kdyno {
namespace {

constexpr char kArmFamily[] = "llvm-aarch64";

}  // namespace

std::string FamilyOf(const Target& target) {
  const std::string& kind = target.kind().name;
  const bool is_arm = kind == "llvm" && Processor::Of(target.options()).architecture == "aarch64";
  return is_arm ? kArmFamily : kind;
}

std::vector<std::string> AllFamilies() {
  std::vector<std::string> families = {kArmFamily};
  for (const TargetKind* kind : TargetKinds()) families.push_back(kind->name);
  return families;
}

void Waits::Add(double wait_s, int64_t inputs) {
  counts[std::ranges::lower_bound(kBounds, wait_s) - kBounds.begin()] += inputs;
  sum_s += wait_s * inputs;
}

void Totals::CountResult(v1::Status status) {
  // A newer worker may know statuses that this release does not.
  ++results[v1::Status_IsValid(status) ? status : v1::STATUS_UNSPECIFIED];
}

}  // namespace kdyno
