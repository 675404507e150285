#ifndef KDYNO_CLIENT_CLI_COMMANDS_ATTACH_COMMAND_H_
#define KDYNO_CLIENT_CLI_COMMANDS_ATTACH_COMMAND_H_

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/session.h"

namespace kdyno {

absl::StatusOr<ExitStatus> AttachCommand(Session& session);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_ATTACH_COMMAND_H_
