#ifndef KDYNO_CORE_SCHEDULE_STORED_REPLAY_H_
#define KDYNO_CORE_SCHEDULE_STORED_REPLAY_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/op/computation.h"
#include "core/schedule/trace.h"

namespace kdyno {

// Where `trace` leads, as a Replay message on one line of JSON, or why a step is refused. With it,
// a client in another language can schedule step by step, and know nothing of the primitives.
absl::StatusOr<std::string> ReplayAsJson(const Computation& computation, const Trace& trace,
                                         std::optional<uint64_t> seed);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_STORED_REPLAY_H_
