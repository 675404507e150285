#include "core/schedule/sampling.h"

#include <algorithm>
#include <bit>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/schedule/build_loops.h"
#include "core/schedule/nest.h"

namespace kdyno::primitives {
namespace {

constexpr int64_t kHeaviest = 1'000'000;

// Each power of two is as likely a scale as the next. Half of the sizes are then evened out, so
// that the last tile is nearly full.
int64_t DrawSize(int64_t extent, int64_t most, Random& random) {
  const int64_t scale = int64_t{1} << random.Below(std::bit_width<uint64_t>(most) + 1);
  const int64_t size = std::min(most, scale / 2 + 1 + random.Below(DivideUp(scale, 2)));
  return random.Below(2) ? size : DivideUp(extent, DivideUp(extent, size));
}

}  // namespace

Made SampleTileSizes(const Plan& plan, const Operands& operands, Decision given, Random* random) {
  KDYNO_ASSIGN_OR_RETURN(const Plan::Place place, plan.FindLoop(operands.name(0)));
  const size_t count = operands.size() - 1;
  if (!given.empty() && given.size() != count) return Refusal("it needs ", count, " decisions");
  for (size_t i = 0; i < count; ++i) {
    const int64_t limit = operands.number(i + 1);
    if (limit < 1) return Refusal("a limit must be positive");
    const int64_t* size = given.empty() ? &limit : std::get_if<int64_t>(&given[i]);
    if (!size || *size < 1 || *size > limit) return Refusal("a size must be from 1 to ", limit);
  }
  if (!given.empty()) return given;

  KDYNO_ASSIGN_OR_RETURN(const std::vector<Nest> nests, InferNests(plan));
  int64_t rest = nests[place.stage].loops[place.loop].extent;
  Decision sizes(count);
  for (size_t i = count; i-- > 0;) {
    const int64_t most = std::min(operands.number(i + 1), rest);
    const int64_t size = random ? DrawSize(rest, most, *random) : most;
    sizes[i] = size;
    rest = DivideUp(rest, size);
  }
  return sizes;
}

Made SampleCategory(const Plan&, const Operands& operands, Decision given, Random* random) {
  std::vector<int64_t> values;
  std::vector<int64_t> weights;
  for (size_t i = 0; i < operands.size(); i += 2) {
    values.push_back(operands.number(i));
    weights.push_back(operands.number(i + 1));
    if (weights.back() < 1 || weights.back() > kHeaviest) {
      return Refusal("a weight must be from 1 to ", kHeaviest);
    }
  }
  if (given.empty()) {
    return Decision{values[random ? random->Weighted(weights)
                                  : std::ranges::max_element(weights) - weights.begin()]};
  }
  const auto* value = std::get_if<int64_t>(&given[0]);
  if (given.size() == 1 && value && absl::c_contains(values, *value)) return given;
  return Refusal("the decision must be one of ", absl::StrJoin(values, ", "));
}

Made SampleComputeLocation(const Plan& plan, const Operands& operands, Decision given,
                           Random* random) {
  KDYNO_RETURN_IF_ERROR(plan.FindStage(operands.name(0)).status());
  // ComputeAt will say what is wrong with a location that is given.
  if (given.size() == 1 && std::holds_alternative<std::string>(given[0])) return given;
  if (!given.empty()) return Refusal("the decision must be one location");
  const std::vector<std::string> locations = LegalLocations(plan, operands.name(0));
  if (locations.empty()) return Refusal(operands.name(0), " has no legal location");
  return Decision{locations[random ? random->Below(locations.size()) : 0]};
}

std::vector<std::string> LegalLocations(const Plan& plan, const std::string& stage) {
  std::vector<std::string> locations = {"root", "inline"};
  // It must be around every reader, so the last one's will do.
  const std::vector<size_t> readers = plan.ReadersOf(stage);
  if (const auto nests = InferNests(plan); nests.ok() && !readers.empty()) {
    const Nest& reader = (*nests)[readers.back()];
    locations.insert(locations.end(), reader.enclosing.begin(), reader.enclosing.end());
    for (const Var& loop : reader.loops) locations.push_back(loop.name);
  }
  std::erase_if(locations, [&](const std::string& location) {
    Plan moved = plan;
    return !ComputeAt(moved, Operands({stage, location})).ok() || !BuildLoops(moved).ok();
  });
  return locations;
}

}  // namespace kdyno::primitives
