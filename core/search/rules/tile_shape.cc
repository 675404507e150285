#include "core/search/rules/tile_shape.h"

#include <algorithm>
#include <cmath>

#include "core/schedule/legality.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno {
namespace {

constexpr int64_t kMostVectors = 8;
constexpr int64_t kMostRows = 16;
// Beyond this, a stencil's borders get no code of their own.
constexpr double kMostStencilProducts = 100;
// With fewer uses of each element, transposing a panel costs more than it saves.
constexpr double kLeastReuseToTranspose = 4;
// Memory delivers several rows fastest when they advance together, by steps of about this size.
constexpr double kStreamedStepBytes = 128;

// The cycles of one step of a tile, on a core that each cycle starts two multiply-adds, which take
// four, and two loads. A little of each load is never hidden.
double Cycles(const TileShape& shape, int64_t rows, int64_t vectors) {
  if (rows == 0 || vectors == 0) return 0;
  // A stencil's neighbours in a row read the same values.
  const double loads = shape.stencil ? (rows + 5) * vectors / 3.0 : rows + vectors;
  return std::max({rows * vectors / 2.0, loads / 2, 4.0}) + loads / 16;
}

// The share of the peak over the whole stage, with its partial tiles.
double Efficiency(const TileShape& shape, int64_t height, int64_t width) {
  const int64_t whole_heights = shape.rows / height;
  const int64_t whole_widths = shape.columns / width;
  const auto over_rows = [&](int64_t columns) {
    const int64_t vectors = DivideUp(columns, shape.lanes);
    return whole_heights * Cycles(shape, height, vectors) +
           Cycles(shape, shape.rows % height, vectors);
  };
  const double cycles = whole_widths * over_rows(width) + over_rows(shape.columns % width);
  return shape.rows * shape.columns / (2.0 * shape.lanes * cycles);
}

// Falls steeply, so that few draws go to tiles well short of the best.
int64_t Weight(const TileShape& shape, double efficiency, double best) {
  double share = efficiency / best;
  for (int i = 0; i < (shape.stencil ? 1 : 4); ++i) share *= share;
  return std::max<int64_t>(1, std::llround(1000 * share));
}

int64_t StreamedWeight(double step_bytes) {
  const double share = std::min(step_bytes / kStreamedStepBytes, kStreamedStepBytes / step_bytes);
  return std::max<int64_t>(1, std::llround(1000 * share * share));
}

// Each row of accumulators, one row of the panel, and what a row broadcasts need registers.
int64_t MostRows(const TileShape& shape, const Machine& machine, int64_t width) {
  const int64_t vectors =
      DivideUp(width * (shape.dot ? 4 : machine.vector_bytes / shape.lanes), machine.vector_bytes);
  const bool fused = shape.dot ? shape.dot->panel == Dtype::kU8 : machine.fma;
  const int64_t scratch = fused ? 1 : shape.dot ? 3 : 2;
  int64_t fitting = (machine.vector_registers - scratch - vectors) / vectors;
  if (shape.stencil && shape.UnrollsAllTerms()) {
    fitting = std::min<int64_t>(fitting, kMostStencilProducts / shape.terms / vectors);
  }
  return std::clamp<int64_t>(fitting, 1, std::min(kMostRows, shape.rows));
}

double BestEfficiency(const TileShape& shape, const Machine& machine, int64_t width) {
  double best = 0;
  for (int64_t height = MostRows(shape, machine, width); height > 0; --height) {
    best = std::max(best, Efficiency(shape, height, width));
  }
  return best;
}

int64_t RunOf(const std::vector<Access>& accesses, const Var& axis) {
  for (const Access& access : accesses) {
    for (const Index& subscript : access.subscripts) {
      for (const auto& [atom, factor] : subscript.terms()) {
        if (atom->kind == Index::Atom::Kind::kFloorDiv && atom->left == Index(axis)) {
          return atom->right.constant();
        }
      }
    }
  }
  return 0;
}

bool IsWideningProduct(const Expr& value) {
  const Expr::Apply* product = AsApply(Primitive::kMul, value);
  if (!product || value.dtype() != Dtype::kI32) return false;
  return std::ranges::all_of(product->operands, [](const Expr& factor) {
    const Expr::Apply* cast = AsApply(Primitive::kCast, factor);
    return cast && cast->operands[0].As<Expr::Read>();
  });
}

const char* IntrinsicFor(const Machine& machine, Dtype panel) {
  if (panel == Dtype::kU8) return machine.hvx ? "dot_u8x4_hvx" : "dot_u8x4_vnni";
  if (machine.hvx) return panel == Dtype::kI8 ? "dot_i8x4_hvx" : "dot_i16x2_hvx";
  if (panel == Dtype::kI8 && machine.vnni) return "dot_i8x4_vnni";
  // Without VNNI, x86 multiplies int8 fastest as int16.
  return panel == Dtype::kI8 && machine.processor.architecture == "aarch64" ? "dot_i8x4"
                                                                            : "dot_i16x2";
}

std::optional<DotProduct> FindDotProduct(const Machine& machine, const Stage& stage,
                                         const std::vector<Access>& accesses, const Access& panel,
                                         const Var& column) {
  if (stage.reducer != Reducer::kSum || !IsWideningProduct(stage.value) || accesses.size() != 2) {
    return std::nullopt;
  }
  const Access& row = accesses[accesses[0].tensor.name == panel.tensor.name ? 1 : 0];
  const Dtype dtype = row.tensor.dtype;
  const bool mixed =
      machine.DotsUnsignedBytes() && dtype == Dtype::kI8 && panel.tensor.dtype == Dtype::kU8;
  if (!mixed && (dtype != panel.tensor.dtype || (dtype != Dtype::kI8 && dtype != Dtype::kI16))) {
    return std::nullopt;
  }
  const char* name = IntrinsicFor(machine, panel.tensor.dtype);
  const std::vector<Tensor>& operands = (*FindTensorIntrinsic(name))->meaning.inputs;
  const Tensor& b = operands[1];
  const Var term = LongAxes(stage.reduction_axes).back();
  if (row.Uses(column) || row.StrideOf(term) != 1 || !panel.DimensionOf(term) ||
      column.extent < b.shape[0] || term.extent < b.shape[1]) {
    return std::nullopt;
  }
  return DotProduct{name, operands[0].dtype, b.dtype, b.shape[0], b.shape[1]};
}

}  // namespace

std::optional<TileShape> TileShape::Of(const Draft& draft, const Stage& reduction) {
  std::vector<size_t> axes;
  for (size_t i = 0; i < reduction.axes.size(); ++i) {
    if (reduction.axes[i].extent > 1) axes.push_back(i);
  }
  if (axes.empty() || LongAxes(reduction.reduction_axes).empty()) return std::nullopt;
  const Var& column = reduction.axes[axes.back()];
  const std::vector<Access> accesses = AccessesOf(draft.schedule.plan(), reduction);
  TileShape shape = {.column_axis = axes.back(),
                     .columns = column.extent,
                     .rows = 1,
                     .lanes = draft.LanesOf(WidestDtype(reduction)),
                     .column_run = RunOf(accesses, column),
                     .stencil = IsStencil(draft.schedule.plan(), reduction),
                     .terms = Iterations(reduction.reduction_axes)};
  if (axes.size() > 1) {
    shape.row_axis = axes[axes.size() - 2];
    shape.rows = reduction.axes[*shape.row_axis].extent;
  }

  for (const Access& access : accesses) {
    const auto same_tensor = [&](const Access& other) {
      return other.tensor.name == access.tensor.name;
    };
    const double reuse = Iterations(reduction) / access.tensor.elements();
    const bool is_panel = !shape.panel && access.DimensionOf(column) &&
                          !(shape.row_axis && access.Uses(reduction.axes[*shape.row_axis])) &&
                          std::ranges::count_if(accesses, same_tensor) == 1;
    if (!access.FollowsMemory(column) && !(is_panel && reuse >= kLeastReuseToTranspose)) {
      return std::nullopt;
    }
    if (!is_panel) continue;
    shape.panel = access;
    shape.panel_reuse = reuse;
    shape.waits_for_memory =
        reuse < 2 && LongAxes(reduction.reduction_axes).size() == 1 &&
        shape.terms * shape.columns * InfoOf(access.tensor.dtype).size > draft.machine().caches.l2;
  }
  if (shape.panel_reuse >= kLeastReuseToTranspose) {
    shape.dot = FindDotProduct(draft.machine(), reduction, accesses, *shape.panel, column);
    if (shape.dot) shape.lanes = shape.dot->lanes;
  }
  return shape;
}

Draft::Choices TileShape::Widths(const Machine& machine) const {
  std::vector<int64_t> widths;
  for (int64_t width = lanes; width <= lanes * kMostVectors; width += lanes) {
    if (width >= columns + lanes || width * (dot ? dot->depth : 1) > kMostLanes) break;
    if (width == lanes || column_run % lanes != 0 || column_run % width == 0) {
      widths.push_back(width);
    }
  }
  double best = 0;
  for (const int64_t width : widths) best = std::max(best, BestEfficiency(*this, machine, width));
  Draft::Choices choices;
  for (const int64_t width : widths) {
    // A panel's rows should be whole cache lines.
    const bool whole_lines = width / lanes * machine.vector_bytes % 64 == 0 || width >= columns;
    const int64_t weight = waits_for_memory
                               ? StreamedWeight(width * InfoOf(panel->tensor.dtype).size)
                               : Weight(*this, BestEfficiency(*this, machine, width), best);
    choices.push_back({width, whole_lines ? weight : DivideUp(weight, 2)});
  }
  return choices;
}

Draft::Choices TileShape::Heights(const Machine& machine, int64_t width) const {
  const double best = BestEfficiency(*this, machine, width);
  Draft::Choices choices;
  for (int64_t height = MostRows(*this, machine, width); height > 0; --height) {
    choices.push_back({height, Weight(*this, Efficiency(*this, height, width), best)});
  }
  return choices;
}

}  // namespace kdyno
