#ifndef KDYNO_CLIENT_CLI_COMMANDS_COMPLETION_COMMAND_H_
#define KDYNO_CLIENT_CLI_COMMANDS_COMPLETION_COMMAND_H_

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/options.h"

namespace kdyno {

absl::StatusOr<ExitStatus> CompletionCommand(const Options& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_COMPLETION_COMMAND_H_
