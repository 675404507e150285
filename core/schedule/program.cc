#include "core/schedule/program.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace kdyno {
namespace {

// Rebuilds a block with new indices and conditions, and folds what they decide.
class Rewriter {
 public:
  using Function = absl::FunctionRef<Index(const Index&)>;

  Rewriter(Function index, Function condition) : index_(index), condition_(condition) {}

  Block Run(const Block& block) {
    Block result;
    for (const Statement& statement : block) {
      std::visit([&](const auto& node) { Add(node, result); }, statement);
    }
    return result;
  }

 private:
  static std::vector<Index> Map(std::vector<Index> indices, Function function) {
    for (Index& index : indices) index = function(index);
    return indices;
  }

  Expr::Read Run(const Expr::Read& read) { return {read.tensor, Map(read.subscripts, index_)}; }

  void Add(const For& loop, Block& out) {
    const Index begin = index_(loop.begin);
    const Index end = index_(loop.end);
    if ((end - begin).max() <= 0) return;
    Block body = Run(loop.body);
    if (end - begin == 1 && loop.thread.empty()) {
      Append(loop.var.extent == 1 ? std::move(body) : Substitute(body, {{loop.var.name, begin}}),
             out);
    } else if (!body.empty()) {
      out.emplace_back(For{loop.var, begin, end, loop.type, loop.thread, std::move(body),
                           loop.reduction, loop.pipeline_stages, loop.resident_blocks});
    }
  }

  void Add(const If& branch, Block& out) {
    std::optional<Conditions> open = Simplify(Map(branch.conditions, condition_));
    if (!open || open->empty()) return Append(Run(open ? branch.then : branch.otherwise), out);
    If result{*std::move(open), Run(branch.then), Run(branch.otherwise)};
    if (!result.then.empty() || !result.otherwise.empty()) out.emplace_back(std::move(result));
  }

  void Add(const Store& store, Block& out) {
    out.emplace_back(Store{Run(store.element), RewriteIndices(store.value, index_, condition_)});
  }

  void Add(const Allocate& allocate, Block& out) {
    Block body = Run(allocate.body);
    if (!body.empty())
      out.emplace_back(Allocate{allocate.buffer, std::move(body), allocate.shared});
  }

  void Add(const Prefetch& prefetch, Block& out) {
    out.emplace_back(Prefetch{Run(prefetch.element), prefetch.distant});
  }

  void Add(IntrinsicCall call, Block& out) {
    for (Expr::Read& operand : call.operands) operand = Run(operand);
    out.emplace_back(std::move(call));
  }

  void Add(GpuInstruction instruction, Block& out) {
    for (Expr::Read& element : instruction.written) element = Run(element);
    for (Expr::Read& element : instruction.read) element = Run(element);
    out.emplace_back(std::move(instruction));
  }

  const Function index_;
  const Function condition_;
};

}  // namespace

int64_t Buffer::bytes() const {
  return (shape.empty() ? 1 : shape[0] * strides[0]) * static_cast<int64_t>(InfoOf(dtype).size);
}

void Append(Block block, Block& to) { std::ranges::move(block, std::back_inserter(to)); }

Block When(const Conditions& conditions, Block then, Block otherwise) {
  std::optional<Conditions> open = Simplify(conditions);
  if (!open) return otherwise;
  if (open->empty()) return then;
  return {If{*std::move(open), std::move(then), std::move(otherwise)}};
}

std::vector<Block*> BlocksOf(Statement& statement) {
  if (auto* loop = std::get_if<For>(&statement)) return {&loop->body};
  if (auto* branch = std::get_if<If>(&statement)) return {&branch->then, &branch->otherwise};
  if (auto* allocate = std::get_if<Allocate>(&statement)) return {&allocate->body};
  return {};
}

std::vector<const Block*> BlocksOf(const Statement& statement) {
  const std::vector<Block*> blocks = BlocksOf(const_cast<Statement&>(statement));
  return {blocks.begin(), blocks.end()};
}

void Walk(const Statement& statement, absl::FunctionRef<void(const Statement&)> visit) {
  visit(statement);
  for (const Block* inner : BlocksOf(statement)) Walk(*inner, visit);
}

void Walk(const Block& block, absl::FunctionRef<void(const Statement&)> visit) {
  for (const Statement& statement : block) Walk(statement, visit);
}

Block Substitute(const Block& block, const Substitution& values) {
  const auto substitute = [&](const Index& index) { return Substitute(index, values); };
  return Rewriter(substitute, substitute).Run(block);
}

Block RewriteConditions(const Block& block, absl::FunctionRef<Index(const Index&)> rewrite) {
  return Rewriter([](const Index& index) { return index; }, rewrite).Run(block);
}

int64_t ExpandedSize(const Statement& statement) {
  constexpr int64_t kLanes = 16;
  constexpr int64_t kCeiling = int64_t{1} << 30;  // So that no product overflows.
  const std::vector<const Block*> blocks = BlocksOf(statement);
  int64_t size = blocks.empty() ? 1 : 0;
  for (const Block* block : blocks) {
    for (const Statement& inner : *block) size = std::min(size + ExpandedSize(inner), kCeiling);
  }
  if (const auto* loop = std::get_if<For>(&statement)) {
    const int64_t extent = std::min(loop->var.extent, kCeiling);
    if (loop->type == IterType::kUnrolled) size *= extent;
    if (loop->type == IterType::kVectorized) size *= (extent + kLanes - 1) / kLanes;
  }
  return std::min(size, kCeiling);
}

int64_t ExpandedSize(const Block& block) {
  int64_t size = 0;
  for (const Statement& statement : block) size += ExpandedSize(statement);
  return size;
}

Block ExpandUnrolledLoops(const Block& block) {
  Block result;
  for (Statement statement : block) {
    const auto* loop = std::get_if<For>(&statement);
    if (loop && loop->type == IterType::kUnrolled) {
      for (int64_t i = loop->begin.constant(); i < loop->end.constant(); ++i) {
        Append(ExpandUnrolledLoops(Substitute(loop->body, {{loop->var.name, i}})), result);
      }
      continue;
    }
    for (Block* inner : BlocksOf(statement)) *inner = ExpandUnrolledLoops(*inner);
    result.push_back(std::move(statement));
  }
  return result;
}

}  // namespace kdyno
