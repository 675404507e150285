// Schedule rules for CPUs and Hexagon. Each returns whether it applies to the stage of that name.
#ifndef KDYNO_CORE_SEARCH_RULES_RULES_H_
#define KDYNO_CORE_SEARCH_RULES_RULES_H_

#include <string>

#include "core/search/rules/draft.h"

namespace kdyno {

// Inlines a stage if that repeats little work.
bool InlineIfCheap(Draft& draft, const std::string& name);

// Computes a stage inside its readers' loops, where its buffer is small and little is repeated.
bool MoveToReaders(Draft& draft, const std::string& name);

// For a reduction, or the elementwise stage that follows one: keeps a tile of results in registers,
// and packs what the tile's columns read.
bool TileInRegisters(Draft& draft, const std::string& name);

// For a reduction with fewer results than threads: gives each thread a share of the terms.
bool ReduceOnThreads(Draft& draft, const std::string& name);

// For a sum of bytes along memory: uses the tensor intrinsic for that, where there is one.
bool SumBytes(Draft& draft, const std::string& name);

// For a reduction along memory: keeps a partial result in each lane of a few vectors.
bool ReduceInLanes(Draft& draft, const std::string& name);

// For any stage: vectors along its last axis, and threads over its first.
bool VectorizeElements(Draft& draft, const std::string& name);

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_RULES_RULES_H_
