// kdyno, the command line.
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/log_severity.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "client/cli/commands/admin_commands.h"
#include "client/cli/commands/attach_command.h"
#include "client/cli/commands/completion_command.h"
#include "client/cli/commands/doctor_command.h"
#include "client/cli/commands/emit_command.h"
#include "client/cli/commands/list_commands.h"
#include "client/cli/commands/measure_commands.h"
#include "client/cli/commands/ops_command.h"
#include "client/cli/commands/record_commands.h"
#include "client/cli/commands/tune_commands.h"
#include "client/cli/completion/complete.h"
#include "client/cli/exit_status.h"
#include "client/cli/flags/flags.h"
#include "client/cli/flags/handover.h"
#include "client/cli/interrupt.h"
#include "client/cli/output/terminal.h"
#include "client/cli/session.h"
#include "core/base/openssl_lifetime.h"

namespace kdyno {
namespace {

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
    case Command::kDoctor: return DoctorCommand(session);
    case Command::kCompletion: return CompletionCommand(session.options());
    case Command::kDrain: return DrainCommand(session);
    case Command::kResume: return ResumeCommand(session);
    case Command::kListUsers: return ListUsersCommand(session);
    case Command::kGrant: return GrantCommand(session);
    case Command::kRevoke: return RevokeCommand(session);
    case Command::kSetAllowance: return SetAllowanceCommand(session);
    case Command::kInit:
    case Command::kBackUp:
    case Command::kServe:
    case Command::kWorker: return HandOver(session.options());
  }
  // clang-format on
}

ExitStatus Fail(const absl::Status& status) {
  Say(status.message());
  return absl::IsUnavailable(status) ? ExitStatus::kNoCoordinator : ExitStatus::kWrongCall;
}

ExitStatus Main(const std::vector<std::string>& arguments) {
  if (!arguments.empty() && arguments[0] == kCompleteCommand) {
    Print(Complete(std::span(arguments).subspan(1)));
    return ExitStatus::kSuccess;
  }
  absl::StatusOr<std::variant<Options, Printout>> parsed = ParseFlags(arguments);
  if (!parsed.ok()) return Fail(parsed.status());
  if (const Printout* printout = std::get_if<Printout>(&*parsed)) {
    Print(printout->text);
    return ExitStatus::kSuccess;
  }
  Options& options = std::get<Options>(*parsed);
  // A program that takes over this process would inherit the blocked signals.
  std::optional<InterruptHandler> interrupt;
  if (!IsHandedOver(options.command)) interrupt.emplace();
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
