// The commands that start or follow tuning jobs.
#ifndef KDYNO_CLIENT_CLI_COMMANDS_TUNE_COMMANDS_H_
#define KDYNO_CLIENT_CLI_COMMANDS_TUNE_COMMANDS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/session.h"

namespace kdyno {

// Whether it has the form of a tuning job's id, which no batch's or future's has.
bool IsTuningId(std::string_view id);

absl::StatusOr<ExitStatus> TuneCommand(Session& session);
absl::StatusOr<ExitStatus> WaitForTuningCommand(Session& session);
absl::StatusOr<ExitStatus> CancelTuningCommand(Session& session);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_TUNE_COMMANDS_H_
