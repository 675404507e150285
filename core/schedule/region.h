// The part of a tensor that some loops touch.
#ifndef KDYNO_CORE_SCHEDULE_REGION_H_
#define KDYNO_CORE_SCHEDULE_REGION_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/op/expr.h"
#include "core/op/index.h"

namespace kdyno {

// `extent` values from `first` on. They may reach beyond the tensor.
struct Range {
  Index first;
  int64_t extent;
};

using Region = std::vector<Range>;

Region WholeRegion(std::span<const int64_t> shape);

// A box that holds every read while the chosen variables take all their values. Its corner uses
// only the other variables. There is at least one read.
Region RegionOf(std::span<const Expr::Read> reads, std::span<const int64_t> shape,
                absl::FunctionRef<bool(const Var&)> varies);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_REGION_H_
