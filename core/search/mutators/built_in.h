// The mutators that kdyno brings, and a weighted set of them for each kind of target.
#ifndef KDYNO_CORE_SEARCH_MUTATORS_BUILT_IN_H_
#define KDYNO_CORE_SEARCH_MUTATORS_BUILT_IN_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/search/mutators/mutator.h"
#include "core/target/target.h"

namespace kdyno {

// Another size for one level of a tiling.
std::unique_ptr<Mutator> MutateTileSize();
// Another number of outer loops fused into a parallel one.
std::unique_ptr<Mutator> MutateParallel(int64_t max_jobs_per_core = 16);
// Another unroll step.
std::unique_ptr<Mutator> MutateUnroll();
// Another legal loop to compute a stage at.
std::unique_ptr<Mutator> MutateComputeLocation();
// Another number of threads in a block.
std::unique_ptr<Mutator> MutateThreadBinding();

Mutators DefaultLLVM();
Mutators DefaultCUDA();
Mutators DefaultCUDATensorCore();
Mutators DefaultHexagon();

// One of the above.
Mutators DefaultMutators(const Target& target);

// The built-in mutator that prints itself as `name`. Settings may be left out.
absl::StatusOr<std::unique_ptr<Mutator>> ParseMutator(std::string_view name);

// The same with its weight, or the members of a set such as "DefaultLLVM", which share `weight`.
absl::StatusOr<Mutators> ParseMutators(std::string_view name, double weight);

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_MUTATORS_BUILT_IN_H_
