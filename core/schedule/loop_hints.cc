#include "core/schedule/loop_hints.h"

#include <algorithm>

#include "core/base/status_macros.h"
#include "core/schedule/plan.h"
#include "core/schedule/prefetch.h"

namespace kdyno {
namespace {

// Returns how many statements one run of it executes, or anything over `limit`.
int64_t AutoUnroll(For& loop, int64_t limit);

int64_t AutoUnroll(Block& block, int64_t limit) {
  int64_t steps = 0;
  for (Statement& statement : block) {
    if (auto* loop = std::get_if<For>(&statement)) {
      steps += AutoUnroll(*loop, limit);
      continue;
    }
    const std::vector<Block*> blocks = BlocksOf(statement);
    for (Block* inner : blocks) steps += AutoUnroll(*inner, limit);
    steps += blocks.empty();
  }
  return std::min(steps, limit + 1);
}

int64_t AutoUnroll(For& loop, int64_t limit) {
  const int64_t runs = loop.type == IterType::kVectorized ? 1 : loop.var.extent;
  const int64_t steps = AutoUnroll(loop.body, limit) * std::min(runs, limit + 1);
  if (steps <= limit && loop.type == IterType::kSerial && loop.thread.empty()) {
    loop.type = IterType::kUnrolled;
  }
  return steps;
}

// 0 if it is not set.
int64_t PragmaValue(const IterVarAttr& attr, std::string_view key) {
  const auto found = std::ranges::find(attr.pragma_keys, key);
  return found == attr.pragma_keys.end() ? 0 : attr.pragma_values[found - attr.pragma_keys.begin()];
}

}  // namespace

absl::Status ApplyHints(const IterVarAttr& attr, const std::map<std::string, Buffer>& buffers,
                        For& loop) {
  for (size_t i = 0; i < attr.prefetch_data.size(); ++i) {
    const auto buffer = buffers.find(attr.prefetch_data[i]);
    if (buffer == buffers.end()) {
      return Refusal(loop.var.name, " prefetches ", attr.prefetch_data[i]);
    }
    KDYNO_RETURN_IF_ERROR(AddPrefetch(loop, buffer->second, attr.prefetch_offset[i],
                                      PragmaValue(attr, kSpreadPrefetch)));
  }
  if (const int64_t limit = PragmaValue(attr, kAutoUnrollMaxStep)) AutoUnroll(loop, limit);
  loop.pipeline_stages = std::max<int64_t>(1, PragmaValue(attr, kPipelineStages));
  loop.resident_blocks = std::max<int64_t>(1, PragmaValue(attr, kResidentBlocks));
  return absl::OkStatus();
}

}  // namespace kdyno
