#ifndef KDYNO_CLIENT_CLI_COMMANDS_OPS_COMMAND_H_
#define KDYNO_CLIENT_CLI_COMMANDS_OPS_COMMAND_H_

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/options.h"

namespace kdyno {

// Lists the registry, or describes each op or workload that is named.
absl::StatusOr<ExitStatus> OpsCommand(const Options& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_OPS_COMMAND_H_
