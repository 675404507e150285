// The commands that only tell what there is.
#ifndef KDYNO_CLIENT_CLI_COMMANDS_LIST_COMMANDS_H_
#define KDYNO_CLIENT_CLI_COMMANDS_LIST_COMMANDS_H_

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/session.h"

namespace kdyno {

absl::StatusOr<ExitStatus> JobsCommand(Session& session);
absl::StatusOr<ExitStatus> WorkersCommand(Session& session);
absl::StatusOr<ExitStatus> TargetCommand(const Session& session);
absl::StatusOr<ExitStatus> TargetsCommand(const Session& session);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_LIST_COMMANDS_H_
