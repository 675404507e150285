// kdyno-coordinator: keeps the farm's jobs, and hands them to the workers that dial it.
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "core/base/data_folder.h"
#include "core/base/file.h"
#include "core/base/json_line.h"
#include "core/base/logging.h"
#include "core/base/openssl_lifetime.h"
#include "core/base/status_macros.h"
#include "server/flags.h"
#include "server/init.h"
#include "server/serve.h"
#include "server/store/data_files.h"

namespace kdyno {
namespace {

absl::Status Main(std::vector<std::string> arguments) {
  KDYNO_ASSIGN_OR_RETURN(const CoordinatorFlags flags, ParseCoordinatorFlags(std::move(arguments)));
  if (!flags.help.empty()) return WriteAll(STDOUT_FILENO, flags.help);
  // An embedded coordinator runs for every command, and would fill its log with greetings.
  StartLogging(
      {"kdyno serve", flags.log_format, flags.embedded ? LogLevel::kWarning : LogLevel::kInfo});
  // Whoever can open the socket is an admin, and the files hold a key and everybody's kernels.
  umask(S_IRWXG | S_IRWXO);
  KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path data, OpenDataFolder(flags.data));
  if (flags.action == CoordinatorFlags::Action::kServe) return Serve(flags, data);
  if (flags.action == CoordinatorFlags::Action::kInit) {
    KDYNO_ASSIGN_OR_RETURN(const std::string text, InitializeFarm(data, flags));
    return WriteAll(STDOUT_FILENO, text);
  }
  KDYNO_RETURN_IF_ERROR(BackUp(data, flags.destination));
  return WriteAll(STDOUT_FILENO, flags.json ? JsonLine({{"backup", flags.destination}})
                                            : flags.destination + "\n");
}

}  // namespace
}  // namespace kdyno

int main(int argc, char** argv) {
  kdyno::KeepOpenSslThroughExit();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const absl::Status status = kdyno::Main(arguments);
  if (status.ok()) return 0;
  kdyno::LogFailure(kdyno::CommandOf(arguments), status.message());
  return 2;
}
