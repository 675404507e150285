#include "core/schedule/primitive_table.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"

namespace kdyno::primitives {
namespace {

constexpr size_t kMany = 1000;

constexpr PrimitiveSpec kPrimitives[] = {
    {"split", "a loop and sizes", "sn", "n", kMany, Split},
    {"split_exact", "a loop and sizes", "sn", "n", kMany, SplitExact},
    {"fuse", "loops", "s", "s", kMany, Fuse},
    {"reorder", "loops", "s", "s", kMany, Reorder},
    {"compute_at", "a stage and a location", "ss", "", 0, ComputeAt},
    {"store_at", "a stage and a location", "ss", "", 0, StoreAt},
    {"inline", "a stage", "s", "", 0, Inline},
    {"cache_read", "a stage, a tensor and perhaps a dtype", "ss", "s", 1, CacheRead},
    {"pack", "loops", "s", "s", kMany, Pack},
    {"cache_write", "a stage", "s", "", 0, CacheWrite},
    {"rfactor", "a loop", "s", "", 0, Rfactor},
    {"make_unsigned", "a stage and a tensor", "ss", "", 0, MakeUnsigned},
    {"as_matmul", "a stage and three sizes", "snnn", "", 0, AsMatmul},
    {"unroll", "a loop", "s", "", 0, Unroll},
    {"vectorize", "a loop", "s", "", 0, Vectorize},
    {"parallel", "a loop", "s", "", 0, Parallel},
    {"bind", "a loop and a thread index", "ss", "", 0, Bind},
    {"prefetch", "a loop, a tensor and an offset", "ssn", "", 0, Prefetch},
    {"tensorize", "a loop and an intrinsic", "ss", "", 0, Tensorize},
    {"storage_align", "a loop, a factor and an offset", "snn", "", 0, StorageAlign},
    {"pragma", "a loop, a key and a value", "ssn", "", 0, Pragma},
    {"sample_tile_sizes", "a loop and limits", "sn", "n", kMany, nullptr, SampleTileSizes},
    {"sample_category", "values, each with a weight", "nn", "nn", kMany, nullptr, SampleCategory},
    {"sample_compute_location", "a stage", "s", "", 0, nullptr, SampleComputeLocation},
};

}  // namespace

absl::StatusOr<const PrimitiveSpec*> FindPrimitive(std::string_view name) {
  const auto* found = std::ranges::find(kPrimitives, name, &PrimitiveSpec::name);
  if (found != std::end(kPrimitives)) return found;
  const auto append = [](std::string* text, const PrimitiveSpec& spec) { *text += spec.name; };
  return Refusal("there is no such primitive; there are ",
                 absl::StrJoin(kPrimitives, ", ", append));
}

absl::StatusOr<Operands> Resolve(const PrimitiveSpec& spec, std::vector<Operand> operands,
                                 const std::vector<Operand>& drawn) {
  std::string types;
  for (Operand& operand : operands) {
    if (const auto* sampled = std::get_if<Sampled>(&operand)) {
      if (sampled->position < 0 || sampled->position >= std::ssize(drawn)) {
        return Refusal("$", sampled->position, " has not been drawn");
      }
      operand = Operand(drawn[sampled->position]);
    }
    types += std::holds_alternative<int64_t>(operand) ? 'n' : 's';
  }
  std::string wanted(spec.first);
  for (size_t i = 0; i < spec.most && wanted.size() < types.size(); ++i) wanted += spec.more;
  if (types != wanted) return Refusal("it takes ", spec.usage);
  return Operands(std::move(operands));
}

}  // namespace kdyno::primitives
