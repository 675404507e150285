// Queues inputs, along with those of their artifacts that the coordinator lacks. However often a
// request has to be repeated, it is queued once.
#ifndef KDYNO_CLIENT_SUBMIT_H_
#define KDYNO_CLIENT_SUBMIT_H_

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "client/connection.h"
#include "core/runner/runner.h"
#include "kdyno/v1/runner.pb.h"

namespace kdyno {

std::string NewRequestId();

// The digests that valid inputs name, each once.
std::vector<std::string> DigestsOf(std::span<const RunnerInput> inputs);

absl::StatusOr<v1::RunResponse> Submit(Connection& connection, std::span<const RunnerInput> inputs,
                                       const Artifacts& artifacts,
                                       const std::stop_token& stop = {});

// The same for a comparison, whose futures are A's and then B's.
absl::StatusOr<v1::RunResponse> SubmitComparison(Connection& connection,
                                                 std::span<const RunnerInput, 2> inputs,
                                                 const Artifacts& artifacts,
                                                 const std::stop_token& stop = {});

}  // namespace kdyno

#endif  // KDYNO_CLIENT_SUBMIT_H_
