// kdyno, the command line.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/log_severity.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "client/cli/admin_commands.h"
#include "client/cli/emit_command.h"
#include "client/cli/exit_status.h"
#include "client/cli/flags.h"
#include "client/cli/interrupt.h"
#include "client/cli/json.h"
#include "client/cli/list_commands.h"
#include "client/cli/measure_commands.h"
#include "client/cli/ops_command.h"
#include "client/cli/record_commands.h"
#include "client/cli/session.h"
#include "client/cli/terminal.h"
#include "client/cli/tune_commands.h"
#include "core/base/file.h"
#include "core/base/openssl_lifetime.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr int kAttachProbeMilliseconds = 1000;

// Becomes the program, with the global flags that came before the command. Returns only on failure.
absl::Status Exec(std::string_view name, const Options& options, std::string_view action = "") {
  KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path program, SiblingProgram(name));
  std::vector<std::string> words = {program};
  if (!action.empty()) words.emplace_back(action);
  if (options.json) words.emplace_back("--json");
  if (!options.data_folder.empty()) words.insert(words.end(), {"--data", options.data_folder});
  if (!options.coordinator.empty()) {
    words.insert(words.end(), {"--coordinator", options.coordinator});
  }
  words.insert(words.end(), options.operands.begin(), options.operands.end());
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(arguments[0], arguments.data());
  return absl::ErrnoToStatus(errno, "cannot run " + program.native());
}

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

using CommandFunction = absl::StatusOr<ExitStatus>(Session&);

absl::StatusOr<ExitStatus> ByKindOfId(Session& session, CommandFunction& for_futures,
                                      CommandFunction& for_tunings) {
  const Options& options = session.options();
  if (std::ranges::all_of(options.operands, IsTuningId)) return for_tunings(session);
  if (std::ranges::any_of(options.operands, IsTuningId)) {
    return absl::InvalidArgumentError("give the ids of tuning jobs or those of futures, not both");
  }
  if (options.tune.export_folder || options.tune.report) {
    return absl::InvalidArgumentError(
        "--export and --report need the id of a tuning job: `kdyno jobs` lists them");
  }
  return for_futures(session);
}

absl::StatusOr<ExitStatus> Dispatch(Session& session) {
  // clang-format off
  switch (session.options().command) {
    case Command::kRun: return RunCommand(session);
    case Command::kCompare: return CompareCommand(session);
    case Command::kBuild: return BuildCommand(session);
    case Command::kEmit: return EmitCommand(session);
    case Command::kTune: return TuneCommand(session);
    case Command::kBest: return BestCommand(session);
    case Command::kExportRecords: return ExportRecordsCommand(session);
    case Command::kImportRecords: return ImportRecordsCommand(session);
    case Command::kWait: return ByKindOfId(session, WaitCommand, WaitForTuningCommand);
    case Command::kCancel: return ByKindOfId(session, CancelCommand, CancelTuningCommand);
    case Command::kJobs: return JobsCommand(session);
    case Command::kWorkers: return WorkersCommand(session);
    case Command::kOps: return OpsCommand(session.options());
    case Command::kTarget: return TargetCommand(session);
    case Command::kTargets: return TargetsCommand(session);
    case Command::kAttach: return AttachCommand(session);
    case Command::kDrain: return DrainCommand(session);
    case Command::kResume: return ResumeCommand(session);
    case Command::kListUsers: return ListUsersCommand(session);
    case Command::kGrant: return GrantCommand(session);
    case Command::kRevoke: return RevokeCommand(session);
    case Command::kSetAllowance: return SetAllowanceCommand(session);
    case Command::kInit: return Exec("kdyno-coordinator", session.options(), "init");
    case Command::kBackUp: return Exec("kdyno-coordinator", session.options(), "backup");
    case Command::kServe: return Exec("kdyno-coordinator", session.options());
    case Command::kWorker: return Exec("kdyno-worker", session.options());
  }
  // clang-format on
}

ExitStatus Fail(const absl::Status& status) {
  Say(status.message());
  return absl::IsUnavailable(status) ? ExitStatus::kNoCoordinator : ExitStatus::kWrongCall;
}

ExitStatus Main(const std::vector<std::string>& arguments) {
  absl::StatusOr<std::variant<Options, Printout>> parsed = ParseFlags(arguments);
  if (!parsed.ok()) return Fail(parsed.status());
  if (const Printout* printout = std::get_if<Printout>(&*parsed)) {
    Print(printout->text);
    return ExitStatus::kSuccess;
  }
  Options& options = std::get<Options>(*parsed);
  // A program that takes over this process would inherit the blocked signals.
  std::optional<InterruptHandler> interrupt;
  if (options.command < Command::kServe) interrupt.emplace();
  Session session(std::move(options), interrupt ? interrupt->token() : std::stop_token());
  const absl::StatusOr<ExitStatus> status = Dispatch(session);
  return status.ok() ? *status : Fail(status.status());
}

}  // namespace
}  // namespace kdyno

int main(int argc, char** argv) {
  kdyno::KeepOpenSslThroughExit();
  // gRPC logs every lost connection, which the client reports in its own words.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  return static_cast<int>(kdyno::Main({argv + 1, argv + argc}));
}
