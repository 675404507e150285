// What the rules for GPUs have in common.
#ifndef KDYNO_CORE_SEARCH_RULES_GPU_COMMON_H_
#define KDYNO_CORE_SEARCH_RULES_GPU_COMMON_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/schedule/as_matmul.h"
#include "core/search/rules/access.h"
#include "core/search/rules/draft.h"

namespace kdyno::gpu {

// A block of this many threads leaves room for several others on its multiprocessor.
inline constexpr int64_t kUsualThreads = 256;

inline const Gpu& GpuOf(const Draft& draft) { return *draft.machine().gpu; }

// A power of two from `least` to `most`, and likely near `best`. Each is rounded to one first.
Sampled SamplePowerOfTwo(Draft& draft, double best, int64_t least, int64_t most);

// The most elements that one access takes, of a run that has so many.
int64_t VectorWidth(Dtype dtype, int64_t extent);

// Puts the stage's loops in this order, after any that are not named.
void Arrange(Schedule& schedule, const std::vector<Loop>& loops);

// Makes one loop of some axes, in their order, inside the stage's other loops.
Loop FuseAxes(Schedule& schedule, const Stage& stage, const std::vector<Var>& axes);

// That of its largest tensor.
std::optional<Access> MainAccess(const Plan& plan, const Stage& stage);

// Whether the terms of a reduction are neighbours in memory, and enough to share among threads.
bool ReducesAlongMemory(const Plan& plan, const Stage& stage);

// Whether a reduction has so few results, and so many terms, that it should take two launches.
bool IsTooNarrow(const Draft& draft, const Stage& stage);

// Nothing unless the stage has enough rows, columns and terms for tiles to pay.
std::optional<MatmulForm> TileableForm(const Stage& stage);

// Computes a stage at `location`, which runs so many times, if it needs no launch of its own, no
// work is repeated, and each run takes at most so many of its elements.
bool TakeIn(Draft& draft, const std::string& name, const Loop& location, double runs,
            int64_t most_elements);

// The stages before `name` that await their loops, last first.
std::vector<std::string> AwaitingBefore(const Draft& draft, const std::string& name);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SEARCH_RULES_GPU_COMMON_H_
