// The faults that ordinary inputs hide in an op, and the inputs that expose them.
#ifndef KDYNO_CORE_RUNNER_OP_BLIND_SPOTS_H_
#define KDYNO_CORE_RUNNER_OP_BLIND_SPOTS_H_

#include <string>
#include <vector>

#include "core/op/computation.h"
#include "core/runner/input_values.h"

namespace kdyno {

using Recipes = std::vector<ValueRecipe>;

// For a kernel's untimed first calls. `domain` is where the op was found to be finite.
Recipes OpeningsFor(const Computation& computation, Domain domain);

// What its reductions can hide even so, for a result's message. Mostly empty.
std::string CaveatOfReductions(const Computation& computation, bool has_exact_sums);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_OP_BLIND_SPOTS_H_
