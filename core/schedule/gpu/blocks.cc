#include "core/schedule/gpu/blocks.h"

#include <utility>

#include "core/schedule/gpu/gpu_program.h"
#include "core/schedule/plan.h"

namespace kdyno::gpu {

Statement Section(const Var& thread, Block body) {
  return For{thread, 0, thread.extent, IterType::kSerial, "threadIdx", std::move(body)};
}

bool IsSection(const Statement& statement) {
  const auto* loop = std::get_if<For>(&statement);
  return loop && IsThread(loop->var);
}

bool IsThread(const Var& var) { return var.name == kThreadVar; }

For Unrolled(const Var& var, Block body) {
  return {var, 0, var.extent, IterType::kUnrolled, "", std::move(body)};
}

Buffer DenseBuffer(std::string name, Dtype dtype, std::vector<int64_t> shape) {
  std::vector<int64_t> strides = DenseStrides(shape);
  return {std::move(name), dtype, std::move(shape), std::move(strides)};
}

void AddCopies(Buffer& buffer, int64_t copies) {
  const int64_t size = InfoOf(buffer.dtype).size;
  const int64_t bytes = DivideUp(buffer.bytes(), kGpuVectorBytes) * kGpuVectorBytes;
  buffer.shape.insert(buffer.shape.begin(), copies);
  buffer.strides.insert(buffer.strides.begin(), bytes / size);
}

void WalkElements(const Statement& statement,
                  absl::FunctionRef<void(const Expr::Read&, Touch)> visit) {
  Walk(statement, [&](const Statement& inner) {
    if (const auto* store = std::get_if<Store>(&inner)) {
      for (const Expr::Read* read : ReadsOf(store->value)) visit(*read, Touch::kRead);
      visit(store->element, Touch::kWrite);
    } else if (const auto* call = std::get_if<IntrinsicCall>(&inner)) {
      for (const Expr::Read& operand : call->operands) visit(operand, Touch::kRead);
      visit(call->operands.back(), Touch::kWrite);
    } else if (const auto* instruction = std::get_if<GpuInstruction>(&inner)) {
      for (const Expr::Read& element : instruction->read) visit(element, Touch::kRead);
      for (const Expr::Read& element : instruction->written) visit(element, Touch::kWrite);
    }
  });
}

void ChangeElements(Block& block, std::string_view buffer,
                    absl::FunctionRef<void(Expr::Read&)> change) {
  const auto change_each = [&](std::span<Expr::Read> elements) {
    for (Expr::Read& element : elements) {
      if (element.tensor == buffer) change(element);
    }
  };
  for (Statement& statement : block) {
    if (auto* store = std::get_if<Store>(&statement)) {
      change_each({&store->element, 1});
      store->value = Rewrite(store->value, [&](const Expr& expr) -> Expr {
        const auto* read = expr.As<Expr::Read>();
        if (read == nullptr || read->tensor != buffer) return expr;
        Expr::Read changed = *read;
        change(changed);
        return {expr.dtype(), std::move(changed)};
      });
    } else if (auto* call = std::get_if<IntrinsicCall>(&statement)) {
      change_each(call->operands);
    } else if (auto* instruction = std::get_if<GpuInstruction>(&statement)) {
      change_each(instruction->read);
      change_each(instruction->written);
    }
    for (Block* inner : BlocksOf(statement)) ChangeElements(*inner, buffer, change);
  }
}

void SelectCopy(Block& block, std::string_view buffer, const Index& copy) {
  ChangeElements(block, buffer, [&](Expr::Read& element) {
    element.subscripts.insert(element.subscripts.begin(), copy);
  });
}

}  // namespace kdyno::gpu
