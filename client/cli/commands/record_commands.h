// The commands that read or add to what tuning has stored.
#ifndef KDYNO_CLIENT_CLI_COMMANDS_RECORD_COMMANDS_H_
#define KDYNO_CLIENT_CLI_COMMANDS_RECORD_COMMANDS_H_

#include "absl/status/statusor.h"
#include "client/cli/exit_status.h"
#include "client/cli/session.h"

namespace kdyno {

absl::StatusOr<ExitStatus> BestCommand(Session& session);
absl::StatusOr<ExitStatus> ExportRecordsCommand(Session& session);
absl::StatusOr<ExitStatus> ImportRecordsCommand(Session& session);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_RECORD_COMMANDS_H_
