#include "core/schedule/gpu/sections.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/schedule/gpu/blocks.h"
#include "core/schedule/gpu/reduction.h"
#include "core/schedule/gpu/team.h"
#include "core/schedule/plan.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::gpu {
namespace {

std::optional<int> ThreadDimensionOf(const Statement& statement) {
  if (std::holds_alternative<IntrinsicCall>(statement)) return 0;
  const auto* loop = std::get_if<For>(&statement);
  if (!loop || !loop->thread.starts_with("threadIdx")) return std::nullopt;
  return loop->thread.back() - 'x';
}

bool NeedsThreads(const Statement& statement) {
  bool needs = false;
  Walk(statement, [&](const Statement& inner) { needs |= ThreadDimensionOf(inner).has_value(); });
  return needs;
}

// Each dimension is as long as the longest loop that is bound to it.
std::array<int64_t, 3> BlockExtents(const Block& block) {
  std::array<int64_t, 3> extents = {1, 1, 1};
  int64_t multiple = 1;
  Walk(block, [&](const Statement& statement) {
    const std::optional<int> dimension = ThreadDimensionOf(statement);
    if (!dimension) return;
    if (const auto* loop = std::get_if<For>(&statement)) {
      extents[*dimension] = std::max(extents[*dimension], loop->var.extent);
    } else {
      multiple = kWarpSize;
    }
  });
  extents[0] = DivideUp(extents[0], multiple) * multiple;
  return extents;
}

// With no threads inside it, a virtual thread is just an unrolled loop.
void UnrollVirtualThreads(Statement& statement) {
  if (auto* loop = std::get_if<For>(&statement); loop && !loop->thread.empty()) {
    *loop = Unrolled(loop->var, std::move(loop->body));
  }
  for (Block* block : BlocksOf(statement)) std::ranges::for_each(*block, UnrollVirtualThreads);
}

absl::StatusOr<Block> Deal(const Block& block, const Team& team);

absl::StatusOr<Team> Join(Team team, int dimension, int64_t extent, std::string_view what) {
  if (std::exchange(team.bound[dimension], true)) {
    return Refusal(what, " needs threadIdx.", std::string(1, "xyz"[dimension]),
                   ", to which a loop around it is bound");
  }
  team.guards.push_back(extent - 1 - team.Position(dimension));
  return team;
}

absl::StatusOr<Block> Deal(For loop, Team team) {
  if (loop.thread == "vthread") {
    team.virtual_threads.push_back(loop.var);
    return Deal(loop.body, team);
  }
  if (loop.thread.empty()) {
    KDYNO_ASSIGN_OR_RETURN(loop.body, Deal(loop.body, team));
    return Block{std::move(loop)};
  }
  const int dimension = loop.thread.back() - 'x';
  KDYNO_ASSIGN_OR_RETURN(const Team inner, Join(team, dimension, loop.var.extent, loop.var.name));
  const auto deal = [&](const Block& body) {
    return Deal(Substitute(body, {{loop.var.name, team.Position(dimension)}}), inner);
  };
  return loop.reduction ? ReduceAcrossThreads(loop, dimension, team, deal) : deal(loop.body);
}

// Only a CPU's intrinsic has an `otherwise`.
absl::StatusOr<Block> Deal(const If& branch, Team team) {
  const auto differs = [&](const Var& var) {
    return IsThread(var) || std::ranges::count(team.virtual_threads, var.name, &Var::name) > 0;
  };
  Conditions uniform;
  for (const Index& condition : branch.conditions) {
    (condition.Uses(differs) ? team.guards : uniform).push_back(condition);
  }
  KDYNO_ASSIGN_OR_RETURN(Block then, Deal(branch.then, team));
  return When(uniform, std::move(then));
}

absl::StatusOr<Block> Deal(Allocate allocate, const Team& team) {
  const auto multiply = [&](const Index& copy) {
    if (copy.max() == 0) return;
    AddCopies(allocate.buffer, copy.max() + 1);
    SelectCopy(allocate.body, allocate.buffer.name, copy);
  };
  for (int dimension = 0; dimension < 3; ++dimension) {
    if (team.bound[dimension]) multiply(team.Position(dimension));
  }
  std::ranges::for_each(team.virtual_threads, multiply);
  KDYNO_ASSIGN_OR_RETURN(Block body, Deal(allocate.body, team));
  return Block{Allocate{allocate.buffer, std::move(body), /*shared=*/true}};
}

absl::StatusOr<Block> Deal(const IntrinsicCall& call, const Team& team) {
  KDYNO_ASSIGN_OR_RETURN(const Team warps, Join(team, 0, kWarpSize, call.intrinsic));
  return Block{warps.Run({call})};
}

absl::StatusOr<Block> Deal(const Block& block, const Team& team) {
  Block result;
  Block alone;  // Neighbours that one thread runs share a section.
  const auto flush = [&] {
    std::ranges::for_each(alone, UnrollVirtualThreads);
    if (!alone.empty()) result.push_back(team.Run(std::exchange(alone, {})));
  };
  for (const Statement& statement : block) {
    if (!NeedsThreads(statement)) {
      alone.push_back(statement);
      continue;
    }
    flush();
    absl::StatusOr<Block> dealt;
    if (const auto* loop = std::get_if<For>(&statement)) dealt = Deal(*loop, team);
    if (const auto* branch = std::get_if<If>(&statement)) dealt = Deal(*branch, team);
    if (const auto* buffer = std::get_if<Allocate>(&statement)) dealt = Deal(*buffer, team);
    if (const auto* call = std::get_if<IntrinsicCall>(&statement)) dealt = Deal(*call, team);
    KDYNO_RETURN_IF_ERROR(dealt.status());
    Append(*std::move(dealt), result);
  }
  flush();
  return result;
}

}  // namespace

absl::StatusOr<Sections> FormSections(const Block& block, const Gpu& gpu) {
  const Team team = {.extents = BlockExtents(block)};
  const auto [x, y, z] = team.extents;
  if (1.0 * x * y * z > gpu.threads) {
    return Refusal("a block has ", absl::StrJoin(team.extents, " x "),
                   " threads, and the target allows ", gpu.threads);
  }
  KDYNO_ASSIGN_OR_RETURN(Block body, Deal(block, team));
  return Sections{team.thread().extent, std::move(body)};
}

}  // namespace kdyno::gpu
