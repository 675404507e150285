// The commands that make or follow futures.
#ifndef KDYNO_CLIENT_CLI_COMMANDS_MEASURE_COMMANDS_H_
#define KDYNO_CLIENT_CLI_COMMANDS_MEASURE_COMMANDS_H_

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/session.h"

namespace kdyno {

absl::StatusOr<ExitStatus> RunCommand(Session& session);
absl::StatusOr<ExitStatus> CompareCommand(Session& session);
absl::StatusOr<ExitStatus> BuildCommand(Session& session);
absl::StatusOr<ExitStatus> WaitCommand(Session& session);
absl::StatusOr<ExitStatus> CancelCommand(Session& session);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_MEASURE_COMMANDS_H_
