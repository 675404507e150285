#ifndef KDYNO_CLIENT_CLI_COMMANDS_PREPARE_H_
#define KDYNO_CLIENT_CLI_COMMANDS_PREPARE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "client/cli/session.h"
#include "core/runner/runner.h"

namespace kdyno {

struct PreparedBatch {
  std::vector<RunnerInput> inputs;
  // Some file could not be read. That has been said, and its inputs have a build error.
  bool has_unreadable_file = false;
};

// Turns the files and flags of run, compare or build into inputs. It checks the call before it
// does anything slow, and contacts the coordinator only if there is source to compile.
absl::StatusOr<PreparedBatch> PrepareBatch(Session& session, Artifacts& artifacts);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_PREPARE_H_
