#include "core/schedule/region.h"

#include <algorithm>
#include <optional>

namespace kdyno {
namespace {

using Varies = absl::FunctionRef<bool(const Var&)>;

Range RangeOf(const Index& index, Varies varies);

Range RangeOf(const Index::Atom& atom, Varies varies) {
  Range all = {atom.min, atom.max - atom.min + 1};
  if (atom.kind != Index::Atom::Kind::kFloorDiv) return all;
  // A quotient follows its dividend, and may cross one more multiple than the dividend spans.
  const int64_t divisor = atom.right.constant();
  const Range dividend = RangeOf(atom.left, varies);
  const int64_t reach = Mod(dividend.first, divisor).max() + dividend.extent - 1;
  const Range near = {FloorDiv(dividend.first, divisor), reach / divisor + 1};
  return near.extent < all.extent ? near : all;
}

Range RangeOf(const Index& index, Varies varies) {
  const Index moving = index.TermsUsing(varies);
  Range sum = {index - moving, 1};
  for (const auto& [atom, factor] : moving.terms()) {
    const Range range = RangeOf(*atom, varies);
    sum.first = sum.first + (factor > 0 ? range.first : range.first + (range.extent - 1)) * factor;
    sum.extent += (range.extent - 1) * std::abs(factor);
  }
  return sum;
}

// Empty if their distance is not constant.
std::optional<Range> Union(const Range& a, const Range& b) {
  const std::optional<int64_t> distance = (b.first - a.first).AsConstant();
  if (!distance) return std::nullopt;
  const int64_t start = std::min<int64_t>(0, *distance);
  return Range{a.first + start, std::max(a.extent, *distance + b.extent) - start};
}

}  // namespace

Region WholeRegion(std::span<const int64_t> shape) {
  Region region;
  for (const int64_t extent : shape) region.push_back({0, extent});
  return region;
}

Region RegionOf(std::span<const Expr::Read> reads, std::span<const int64_t> shape, Varies varies) {
  Region region = WholeRegion(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::optional<Range> range = RangeOf(reads[0].subscripts[axis], varies);
    for (const Expr::Read& read : reads.subspan(1)) {
      if (range) range = Union(*range, RangeOf(read.subscripts[axis], varies));
    }
    if (range && range->extent < shape[axis]) region[axis] = *range;
  }
  return region;
}

}  // namespace kdyno
