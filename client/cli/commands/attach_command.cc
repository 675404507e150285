#include "client/cli/commands/attach_command.h"

#include <poll.h>
#include <unistd.h>

#include <string>

#include "client/cli/output/json.h"
#include "client/cli/output/terminal.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr int kAttachProbeMilliseconds = 1000;

}  // namespace

absl::StatusOr<ExitStatus> AttachCommand(Session& session) {
  KDYNO_ASSIGN_OR_RETURN(const Connection* connection, session.Connect());
  const std::string& address = connection->address();
  Print(session.options().json ? JsonObject().Add("address", address).Line() : address + "\n");
  while (!session.stop().stop_requested()) {
    pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, kAttachProbeMilliseconds) > 0) {
      if (char ignored[256]; read(STDIN_FILENO, ignored, sizeof ignored) <= 0) break;
    } else {
      // Any call starts an embedded coordinator again, should it have died.
      KDYNO_RETURN_IF_ERROR(
          session.Call<v1::FindMissingResponse>(v1::FindMissingRequest()).status());
    }
  }
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
