// How a panel reaches the registers: whether it is packed, and in what blocks it stays in the
// cache.
#ifndef KDYNO_CORE_SEARCH_RULES_PANEL_PLAN_H_
#define KDYNO_CORE_SEARCH_RULES_PANEL_PLAN_H_

#include <cstdint>
#include <optional>

#include "core/search/rules/draft.h"
#include "core/search/rules/tile_shape.h"

namespace kdyno {

struct PanelPlan {
  enum Packing : uint8_t {
    kUnpacked,
    kAhead,        // Before any tile reads it, in the order that suits memory.
    kInFirstTile,  // While the first tile of rows reads it, which hides the wait for memory.
  };

  // For tiles of `width` columns. With no panel, the plan is to do nothing.
  static PanelPlan Choose(Draft& draft, const Stage& reduction, const TileShape& shape,
                          int64_t width);

  Packing packing = kUnpacked;
  // Of the sum's first axis. Empty if each sum is finished in one go.
  std::optional<int64_t> terms_per_block;
  // How many tiles' columns, with all their terms, fit in a block. Empty if nothing is kept.
  std::optional<double> tiles_per_block;
  // It is unpacked, and each element is used so little that memory sets the speed.
  bool streams = false;
  bool worth_prefetching = false;
  // Each block is brought into the cache while the one before it is in use.
  bool fetches_next_block = false;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_RULES_PANEL_PLAN_H_
