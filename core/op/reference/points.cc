#include "core/op/reference/points.h"

#include <algorithm>

namespace kdyno::reference {

int64_t CountOf(std::span<const Var> vars) {
  int64_t count = 1;
  for (const Var& var : vars) count *= var.extent;
  return count;
}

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

void Points::Add(const Index& index, int64_t scale, int64_t& shared, std::span<int64_t> own) const {
  shared += scale * index.constant();
  for (const auto& [atom, factor] : index.terms()) {
    const auto add = [&, step = scale * factor](std::span<const int64_t> values) {
      if (values.size() == 1) {
        shared += step * values[0];
      } else if (step == 1) {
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

std::vector<int64_t> Points::ValuesOf(const Index::Atom& atom) const {
  using enum Index::Atom::Kind;
  std::vector<int64_t> left = ValuesOf(atom.left);
  const std::vector<int64_t> right = ValuesOf(atom.right);
  for (size_t i = 0; i < size_; ++i) {
    const int64_t a = left[i], b = right[i];
    if (atom.kind == kMin || atom.kind == kMax) {
      left[i] = atom.kind == kMin ? std::min(a, b) : std::max(a, b);
    } else {
      const int64_t quotient = a / b - (a % b < 0);
      left[i] = atom.kind == kFloorDiv ? quotient : a - quotient * b;
    }
  }
  return left;
}

std::vector<int64_t> Points::ValuesOf(const Index& index) const {
  constexpr int64_t kAnyShape[] = {1};
  return OffsetsOf({&index, 1}, kAnyShape);
}

std::vector<int64_t> Points::OffsetsOf(std::span<const Index> subscripts,
                                       std::span<const int64_t> shape) const {
  std::vector<int64_t> offsets(size_);
  int64_t shared = 0;
  int64_t stride = 1;
  for (size_t axis = subscripts.size(); axis-- > 0; stride *= shape[axis]) {
    Add(subscripts[axis], stride, shared, offsets);
  }
  for (int64_t& offset : offsets) offset += shared;
  return offsets;
}

}  // namespace kdyno::reference
