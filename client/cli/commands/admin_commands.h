// drain, resume, and the commands of access.
#ifndef KDYNO_CLIENT_CLI_COMMANDS_ADMIN_COMMANDS_H_
#define KDYNO_CLIENT_CLI_COMMANDS_ADMIN_COMMANDS_H_

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/session.h"

namespace kdyno {

absl::StatusOr<ExitStatus> DrainCommand(Session& session);
absl::StatusOr<ExitStatus> ResumeCommand(Session& session);

absl::StatusOr<ExitStatus> ListUsersCommand(Session& session);
absl::StatusOr<ExitStatus> GrantCommand(Session& session);
absl::StatusOr<ExitStatus> RevokeCommand(Session& session);
absl::StatusOr<ExitStatus> SetAllowanceCommand(Session& session);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_ADMIN_COMMANDS_H_
