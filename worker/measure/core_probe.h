#ifndef KDYNO_WORKER_MEASURE_CORE_PROBE_H_
#define KDYNO_WORKER_MEASURE_CORE_PROBE_H_

#include "absl/status/statusor.h"

namespace kdyno {

// A Health::Probe of the core that this thread runs on, which takes some tens of microseconds.
//
// Each step waits for the last, and the time is the thread's own. So it follows the core's clock,
// and hardly notices another thread or a busy neighbour.
absl::StatusOr<double> ProbeCore();

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_CORE_PROBE_H_
