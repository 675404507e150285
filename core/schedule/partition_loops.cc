#include "core/schedule/partition_loops.h"

#include <optional>
#include <utility>

namespace kdyno {
namespace {

// A condition changes its truth just before the iteration `at`.
struct Cut {
  Index at;
  bool holds_before;
};

std::optional<Cut> CutOf(const For& loop, const Index& condition) {
  const int64_t stride = condition.StrideOf(loop.var.name).value_or(0);
  if (stride == 0 || !loop.thread.empty()) return std::nullopt;
  const Index rest = condition - Index(loop.var) * stride;
  if (IsExpanded(loop.type) && !rest.AsConstant()) return std::nullopt;
  return stride < 0 ? Cut{FloorDiv(rest, -stride) + 1, true} : Cut{CeilDiv(-rest, stride), false};
}

Block Partition(For loop);

// Runs `body` for those iterations of `loop` that are on one side of the cut.
Block Side(const For& loop, const Cut& cut, bool holds, Block body) {
  const bool before = holds == cut.holds_before;
  return Partition({loop.var, before ? loop.begin : Max(loop.begin, cut.at),
                    before ? Min(loop.end, cut.at) : loop.end, loop.type, loop.thread,
                    std::move(body)});
}

Block Partition(For loop) {
  if (loop.body.empty() || (loop.end - loop.begin).max() <= 0) return {};
  // Starting again from 0, with the true extent, decides more of the conditions inside.
  if (loop.begin.AsConstant() && loop.end.AsConstant()) {
    const Var var = {loop.var.name, loop.end.constant() - loop.begin.constant()};
    if (var.extent != loop.var.extent) {
      loop.body = Substitute(loop.body, {{var.name, loop.begin + var}});
      return Partition({var, 0, var.extent, loop.type, loop.thread, std::move(loop.body)});
    }
    if (var.extent == 1 && loop.thread.empty()) return PartitionLoops(loop.body);
  }

  If* branch = loop.body.size() == 1 ? std::get_if<If>(&loop.body[0]) : nullptr;
  for (size_t i = 0; branch && i < branch->conditions.size(); ++i) {
    const std::optional<Cut> cut = CutOf(loop, branch->conditions[i]);
    if (!cut) continue;
    if (branch->otherwise.empty()) {
      branch->conditions.erase(branch->conditions.begin() + i);
      return Side(loop, *cut, true, branch->conditions.empty() ? branch->then : loop.body);
    }
    // Two parallel loops would wait for their threads twice.
    if (branch->conditions.size() > 1 || loop.type == IterType::kParallel) break;
    const bool first = cut->holds_before;
    Block result = Side(loop, *cut, first, first ? branch->then : branch->otherwise);
    Append(Side(loop, *cut, !first, first ? branch->otherwise : branch->then), result);
    return result;
  }
  loop.body = PartitionLoops(loop.body);
  if (loop.body.empty()) return {};
  return {std::move(loop)};
}

}  // namespace

Block PartitionLoops(const Block& block) {
  Block result;
  for (Statement statement : block) {
    if (auto* loop = std::get_if<For>(&statement)) {
      Append(Partition(std::move(*loop)), result);
      continue;
    }
    for (Block* inner : BlocksOf(statement)) *inner = PartitionLoops(*inner);
    result.push_back(std::move(statement));
  }
  return result;
}

}  // namespace kdyno
