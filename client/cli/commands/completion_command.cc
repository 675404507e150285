#include "client/cli/commands/completion_command.h"

#include <string>
#include <string_view>

#include "client/cli/completion/scripts.h"
#include "client/cli/output/json.h"
#include "client/cli/output/terminal.h"
#include "core/base/status_macros.h"

namespace kdyno {

absl::StatusOr<ExitStatus> CompletionCommand(const Options& options) {
  if (options.operands.size() > 1) return absl::InvalidArgumentError("completion takes one shell");
  const std::string& shell = options.operands[0];
  KDYNO_ASSIGN_OR_RETURN(const std::string_view script, CompletionScript(shell));
  Print(options.json ? JsonObject().Add("shell", shell).Add("script", script).Line() : script);
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
