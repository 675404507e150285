#ifndef KDYNO_CLIENT_CLI_COMPLETION_SCRIPTS_H_
#define KDYNO_CLIENT_CLI_COMPLETION_SCRIPTS_H_

#include <string_view>

#include "absl/status/statusor.h"

namespace kdyno {

// A script knows no command or flag. It asks the program, so it outlasts an upgrade.
absl::StatusOr<std::string_view> CompletionScript(std::string_view shell);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMPLETION_SCRIPTS_H_
