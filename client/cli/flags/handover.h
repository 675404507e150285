// The commands that another of kdyno's programs carries out.
#ifndef KDYNO_CLIENT_CLI_FLAGS_HANDOVER_H_
#define KDYNO_CLIENT_CLI_FLAGS_HANDOVER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/options.h"

namespace kdyno {

bool IsHandedOver(Command command);

// That program and its arguments, with the global flags that came before the command.
absl::StatusOr<std::vector<std::string>> HandoverCommand(const Options& options);

// Becomes that program, and so returns only an error.
absl::Status HandOver(const Options& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_FLAGS_HANDOVER_H_
