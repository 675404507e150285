#ifndef KDYNO_CORE_SEARCH_RULES_GPU_DERIVE_H_
#define KDYNO_CORE_SEARCH_RULES_GPU_DERIVE_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/codegen/machine.h"
#include "core/schedule/schedule.h"

namespace kdyno::gpu {

// A schedule that the machine's GPU has room for: drawn at random, or with no seed the likeliest.
absl::StatusOr<Schedule> Derive(const Computation& computation, const Machine& machine,
                                std::optional<uint64_t> seed);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SEARCH_RULES_GPU_DERIVE_H_
