#include "core/op/reference/points.h"

#include <algorithm>
#include <utility>

namespace kdyno::reference {

Range Range::Part(int64_t start, int64_t most) const {
  return {vars, first + start, std::min(most, count - start)};
}

void Points::Fix(std::span<const Var> vars, int64_t position) {
  for (size_t v = vars.size(); v-- > 0; position /= vars[v].extent) {
    coordinates_[vars[v].name].assign(1, position % vars[v].extent);
  }
}

void Points::Spread(const Range& range) {
  size_ = range.count;
  int64_t period = CountOf(range.vars);
  for (const Var& var : range.vars) {
    period /= var.extent;
    int64_t value = range.first / period % var.extent;
    int64_t left = period - range.first % period;  // Points until the value changes.
    std::vector<int64_t>& values = coordinates_[var.name];
    values.resize(left >= range.count ? 1 : size_);
    for (int64_t& coordinate : values) {
      coordinate = value;
      if (--left > 0) continue;
      left = period;
      if (++value == var.extent) value = 0;
    }
  }
}

void Points::Add(const Index& index, int64_t scale, Sum& sum) const {
  sum.shared += scale * index.constant();
  for (const auto& [atom, factor] : index.terms()) {
    const auto add = [&, step = scale * factor](std::span<const int64_t> values) {
      if (values.size() == 1) {
        sum.shared += step * values[0];
        return;
      }
      sum.own.resize(size_);
      const std::span<int64_t> own = sum.own;
      if (step == 1) {
        for (size_t i = 0; i < own.size(); ++i) own[i] += values[i];
      } else {
        for (size_t i = 0; i < own.size(); ++i) own[i] += step * values[i];
      }
    };
    if (atom->kind == Index::Atom::Kind::kVar) {
      add(coordinates_.at(atom->var.name));
    } else {
      add(ValuesOf(*atom));
    }
  }
}

std::vector<int64_t> Points::Sum::Total(size_t size) && {
  own.resize(size);
  for (int64_t& value : own) value += shared;
  return std::move(own);
}

std::vector<int64_t> Points::ValuesOf(const Index::Atom& atom) const {
  using enum Index::Atom::Kind;
  Sum left, right;
  Add(atom.left, 1, left);
  Add(atom.right, 1, right);
  const size_t size = left.own.empty() && right.own.empty() ? 1 : size_;
  std::vector<int64_t> values = std::move(left).Total(size);
  const std::vector<int64_t> others = std::move(right).Total(size);
  for (size_t i = 0; i < size; ++i) {
    const int64_t a = values[i], b = others[i];
    if (atom.kind == kMin || atom.kind == kMax) {
      values[i] = atom.kind == kMin ? std::min(a, b) : std::max(a, b);
    } else {
      const int64_t quotient = a / b - (a % b < 0);
      values[i] = atom.kind == kFloorDiv ? quotient : a - quotient * b;
    }
  }
  return values;
}

std::vector<int64_t> Points::ValuesOf(const Index& index) const {
  Sum sum;
  Add(index, 1, sum);
  return std::move(sum).Total(size_);
}

std::vector<int64_t> Points::OffsetsOf(std::span<const Index> subscripts,
                                       std::span<const int64_t> shape) const {
  Sum sum;
  int64_t stride = 1;
  for (size_t axis = subscripts.size(); axis-- > 0; stride *= shape[axis]) {
    Add(subscripts[axis], stride, sum);
  }
  return std::move(sum).Total(size_);
}

}  // namespace kdyno::reference
