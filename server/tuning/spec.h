// Checks what a client asks to have tuned.
#ifndef KDYNO_SERVER_TUNING_SPEC_H_
#define KDYNO_SERVER_TUNING_SPEC_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "kdyno/v1/tuning.pb.h"

namespace kdyno {

// In its canonical spelling.
absl::StatusOr<v1::Workload> Canonical(const v1::Workload& workload);

// The spec as tune.proto's Tuning describes it, but not yet pinned. Otherwise InvalidArgument, with
// the field and the remedy.
absl::StatusOr<v1::TuneSpec> CompleteSpec(v1::TuneSpec spec);

// What the largest of its workloads asks of a worker's memory.
absl::StatusOr<int64_t> LargestTensorBytes(const v1::TuneSpec& spec);

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_SPEC_H_
