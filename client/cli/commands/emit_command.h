#ifndef KDYNO_CLIENT_CLI_COMMANDS_EMIT_COMMAND_H_
#define KDYNO_CLIENT_CLI_COMMANDS_EMIT_COMMAND_H_

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/session.h"

namespace kdyno {

// Prints or exports a workload's code. It needs no coordinator and no device.
absl::StatusOr<ExitStatus> EmitCommand(const Session& session);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_EMIT_COMMAND_H_
