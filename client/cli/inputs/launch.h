// What --grid, --block and --shared mean for each candidate.
#ifndef KDYNO_CLIENT_CLI_INPUTS_LAUNCH_H_
#define KDYNO_CLIENT_CLI_INPUTS_LAUNCH_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/inputs/sweep.h"
#include "client/cli/options.h"
#include "core/target/target.h"
#include "kdyno/v1/input.pb.h"

namespace kdyno {

bool IsGiven(const LaunchFlags& flags);

// Those of its own that are given, and otherwise the candidates'.
LaunchFlags ReferenceLaunchFlags(const MeasureOptions& options);

// An error if none is given, or if `target` cannot make the launch.
absl::StatusOr<v1::Launch> LaunchOf(const LaunchFlags& flags, std::span<const std::string> defines,
                                    const Target& target);

// A launch that is wrong for some of a sweep is those candidates' failure. One that is wrong for
// all is a wrong call, which this reports.
absl::Status CheckLaunchFlags(const LaunchFlags& flags, const Sweep& sweep, const Target& target);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_LAUNCH_H_
