// What a reduction looks like to a tile of registers, and which tiles suit it.
#ifndef KDYNO_CORE_SEARCH_RULES_TILE_SHAPE_H_
#define KDYNO_CORE_SEARCH_RULES_TILE_SHAPE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "core/search/rules/access.h"
#include "core/search/rules/draft.h"

namespace kdyno {

// A tensor intrinsic, with what it needs.
struct DotProduct {
  std::string intrinsic;
  Dtype rows;
  Dtype panel;
  int64_t lanes;
  int64_t depth;
};

// Axes are positions among the stage's.
struct TileShape {
  // Empty if vectors of its results would have to gather what they read.
  static std::optional<TileShape> Of(const Draft& draft, const Stage& reduction);

  // Weighted by how near each comes to the machine's peak.
  Draft::Choices Widths(const Machine& machine) const;
  Draft::Choices Heights(const Machine& machine, int64_t width) const;

  bool UnrollsAllTerms() const { return terms <= (stencil ? kMostStencilTaps : 9); }

  size_t column_axis;  // Vectors lie along it.
  std::optional<size_t> row_axis;
  int64_t columns;
  int64_t rows;
  int64_t lanes;
  // Columns that read alike, as in a group of a convolution. A tile should not straddle two runs.
  int64_t column_run = 0;
  // See IsStencil. Its sums are short and overlap in time, so that a small tile will do.
  bool stencil = false;
  double terms = 1;

  // What all the rows of a tile read, as b of a matmul, and how often each element is used.
  std::optional<Access> panel;
  double panel_reuse = 1;
  // The panel overflows the cache and is read once, by rows, so that arithmetic costs nothing.
  bool waits_for_memory = false;
  std::optional<DotProduct> dot;
  // After MakeUnsigned: the tensor that the panel is made from.
  std::string signed_panel;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_RULES_TILE_SHAPE_H_
