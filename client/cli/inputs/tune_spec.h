#ifndef KDYNO_CLIENT_CLI_INPUTS_TUNE_SPEC_H_
#define KDYNO_CLIENT_CLI_INPUTS_TUNE_SPEC_H_

#include "absl/status/statusor.h"
#include "client/cli/options.h"
#include "kdyno/v1/tuning.pb.h"

namespace kdyno {

// The job that the command line of `tune` asks for, with a task for each workload that it names.
absl::StatusOr<v1::TuneSpec> SpecOf(const Options& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_TUNE_SPEC_H_
