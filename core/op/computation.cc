#include "core/op/computation.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace kdyno {
namespace {

bool IsArithmetic(const Expr& expr) {
  const auto* apply = expr.As<Expr::Apply>();
  if (apply == nullptr) return expr.As<Expr::Call>() != nullptr;
  return apply->primitive != Primitive::kCast && apply->primitive != Primitive::kBitcast &&
         apply->primitive != Primitive::kSelect;
}

}  // namespace

int64_t Tensor::elements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Tensor Stage::tensor() const {
  Tensor tensor{name, value.dtype(), {}};
  for (const Var& axis : axes) tensor.shape.push_back(axis.extent);
  return tensor;
}

std::vector<Tensor> Computation::Arguments() const {
  std::vector<Tensor> arguments = inputs;
  for (const std::string& output : outputs) {
    arguments.push_back(std::ranges::find(stages, output, &Stage::name)->tensor());
  }
  return arguments;
}

double Computation::Operations() const {
  double total = 0;
  for (const Stage& stage : stages) {
    double operations = stage.reducer ? 1 : 0;
    Walk(stage.value, [&](const Expr& expr) { operations += IsArithmetic(expr); });
    for (const Var& axis : stage.reduction_axes) operations *= axis.extent;
    total += operations * stage.tensor().elements();
  }
  return total;
}

}  // namespace kdyno
