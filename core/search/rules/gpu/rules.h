// Schedule rules for GPUs. Each returns whether it applies to the stage of that name. All but the
// first make a launch of a stage at the root, and take in the stages that suit its threads.
#ifndef KDYNO_CORE_SEARCH_RULES_GPU_RULES_H_
#define KDYNO_CORE_SEARCH_RULES_GPU_RULES_H_

#include <string>

#include "core/search/rules/draft.h"

namespace kdyno::gpu {

// Inlines what a CPU would, and also paddings and what is broadcast.
bool InlineOnGpu(Draft& draft, const std::string& name);

// For a sum of products, or the elementwise stage that follows one: a block keeps a tile of sums in
// its registers, and streams both factors through shared memory. Tensor cores take those they can.
bool TileMatmul(Draft& draft, const std::string& name);

// For a reduction with too few results to fill the GPU: leaves most of it to an earlier launch.
bool SplitLongReduction(Draft& draft, const std::string& name);

// For reductions along memory, and what uses them in the same row: threads share each row.
bool ShareRows(Draft& draft, const std::string& name);

// For a stage that reads across memory: turns tiles in shared memory.
bool TransposeInShared(Draft& draft, const std::string& name);

// For any other: each thread takes a few vectors of results, with the reductions behind them.
bool SpreadElements(Draft& draft, const std::string& name);

// The same with one result for each thread, and nothing taken in. It always applies.
bool BindElements(Draft& draft, const std::string& name);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SEARCH_RULES_GPU_RULES_H_
