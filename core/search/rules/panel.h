// The copy of what all the rows of a tile read, laid out in the order in which tiles read it.
#ifndef KDYNO_CORE_SEARCH_RULES_PANEL_H_
#define KDYNO_CORE_SEARCH_RULES_PANEL_H_

#include <string>

#include "core/search/rules/draft.h"
#include "core/search/rules/tile_shape.h"

namespace kdyno {

struct PackedPanel {
  std::string stage;
  std::string source;  // The tensor that it copies.
  Loop terms;          // Its loop along the sum's last axis, if it has one.
};

Dtype PackedDtype(const TileShape& shape);

// Has the stage `tile`, which does the work of `reduction`, read a copy that is made at `location`.
PackedPanel PackPanel(Draft& draft, const Stage& reduction, const TileShape& shape,
                      const std::string& tile, Sampled width, const std::string& location);

// Perhaps has each iteration of `loop` fetch a later row of a panel, since the processor does not
// foresee rows that lie far apart.
void FetchRowsAhead(Draft& draft, const Loop& loop, const std::string& tensor);

// Fetches the next iteration's part of `tensor` bit by bit, in the innermost loop of this one.
void FetchNextBlock(Draft& draft, const Loop& blocks, const std::string& tensor);

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_RULES_PANEL_H_
