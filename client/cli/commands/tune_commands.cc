#include "client/cli/commands/tune_commands.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands/pause_notice.h"
#include "client/cli/commands/tuned_code.h"
#include "client/cli/inputs/task_list.h"
#include "client/cli/inputs/tune_spec.h"
#include "client/cli/output/page.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "client/cli/output/tuned.h"
#include "client/cli/user_file.h"
#include "client/tuning.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "google/protobuf/json/json.h"

namespace kdyno {
namespace {

// Shows a job on standard error: as a bar on a terminal, and otherwise as ever rarer lines.
class ProgressView {
 public:
  void operator()(const v1::Tuning& tuning) {
    const bool waiting = tuning.state() == v1::TUNING_STATE_WAITING;
    if (!waiting && tuning.state() != v1::TUNING_STATE_RUNNING) return;
    if (tuning.message() != message_ && !tuning.message().empty()) Say(Printable(tuning.message()));
    message_ = tuning.message();

    const char* activity = waiting                         ? "waiting"
                           : tuning.progress().in_finals() ? "finals"
                                                           : "tuning";
    const double elapsed_s = tuning.progress().elapsed_s();
    if (CanDraw()) {
      DrawBar(activity, SpentOf(tuning), ProgressText(tuning));
    } else if (elapsed_s >= next_line_s_) {
      Say(absl::StrCat(activity, ": ", ProgressText(tuning)));
      next_line_s_ = elapsed_s + std::max(kLeastGapS, elapsed_s / 10);
    }
  }

 private:
  static constexpr double kLeastGapS = 5;

  // As a fraction of the budget.
  static double SpentOf(const v1::Tuning& tuning) {
    const v1::TuneSpec& spec = tuning.spec();
    double trials = 0;
    for (const auto& task : tuning.progress().tasks()) trials += static_cast<double>(task.trials());
    return std::max(spec.time_s() > 0 ? tuning.progress().elapsed_s() / spec.time_s() : 0,
                    spec.trials() > 0 ? trials / static_cast<double>(spec.trials()) : 0);
  }

  std::string message_;
  double next_line_s_ = kLeastGapS;
};

// So that no budget is spent on a result that cannot be written.
absl::Status CheckOutputs(const Options& options, std::span<const Tuned> tuned) {
  if (const auto& folder = options.tune.export_folder) {
    KDYNO_RETURN_IF_ERROR(CheckExport(tuned, *folder, options.measure.entry));
  } else if (!options.measure.entry.empty()) {
    return absl::InvalidArgumentError("--entry names an export's function: add --export DIR");
  }
  if (!options.tune.report) return absl::OkStatus();
  return WithContext(CheckWritableFile(*options.tune.report), "--report");
}

absl::Status WriteReport(const std::string& path, const v1::Tuning& tuning,
                         std::span<const Tuned> tuned) {
  CompilerProcess compiler;
  const auto text_of = [&](const v1::Record& record, v1::Product product) {
    const absl::StatusOr<std::string> text = TextOf(record, product, "", compiler);
    return text.ok() ? *text : std::string(text.status().message());
  };
  return WriteOutput(path, ReportPage(tuning, tuned, text_of));
}

// Cancelling takes no stop token, since it is what an interrupt asks for.
absl::StatusOr<v1::Tuning> Cancel(Connection& connection, const std::string& id) {
  v1::CancelTuningRequest request;
  request.set_id(id);
  KDYNO_ASSIGN_OR_RETURN(const auto response, connection.Call<v1::CancelTuningResponse>(request));
  return response.tuning();
}

// An interrupt cancels a job that this command started.
absl::StatusOr<v1::Tuning> Follow(Session& session, const std::string& id,
                                  const std::optional<v1::Placement>& placement) {
  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());
  const std::jthread notices = NoticePauses(*connection, placement);
  absl::StatusOr<v1::Tuning> tuning =
      FollowTuning(*connection, id, {.on_progress = ProgressView()}, session.stop());
  if (absl::IsCancelled(tuning.status()) && session.options().command == Command::kTune) {
    tuning = Cancel(*connection, id);
  }
  if (tuning.ok() || absl::IsNotFound(tuning.status())) return tuning;
  return absl::Status(tuning.status().code(),
                      absl::StrCat(tuning.status().message(), "\nThe job is kept: use `kdyno wait ",
                                   id, "` or `kdyno cancel ", id, "`."));
}

// What went wrong, or nothing.
std::string FaultOf(const v1::Tuning& tuning, std::span<const Tuned> tuned) {
  if (tuning.state() == v1::TUNING_STATE_FAILED) return tuning.message();
  const auto lacking = std::ranges::find_if(tuned, [](auto& t) { return !t.progress.has_best(); });
  if (lacking == tuned.end()) return "";
  const Totals totals = TotalsOf({lacking, 1});
  std::string cause = "the budget ended before any was measured: give more --time or --trials";
  if (!totals.failures.empty()) {
    cause = absl::StrCat("every candidate failed (", FailuresText(totals.failures),
                         "), and `kdyno records export` has their messages");
  } else if (tuning.state() == v1::TUNING_STATE_CANCELLED) {
    cause = "the job was cancelled before any was measured";
  }
  return absl::StrCat("no kernel for ", lacking->task.workload().spelling(), ": ", cause);
}

void PrintResult(const Options& options, const v1::Tuning& tuning, std::span<const Tuned> tuned) {
  const double elapsed_s = tuning.progress().elapsed_s();
  if (options.json) {
    const std::string fault = FaultOf(tuning, tuned);
    Print(TunedJson(JsonObject()
                        .Add("id", tuning.id())
                        .Add("state", StateName(tuning.state()))
                        .Add("message", fault.empty() ? tuning.message() : fault)
                        .Add("elapsed_s", elapsed_s),
                    tuned));
  } else {
    const bool began = elapsed_s > 0 || TotalsOf(tuned).time_s;
    Print(absl::StrCat(began ? TunedText(tuned) : "", "Job ", tuning.id(), " ",
                       tuning.state() == v1::TUNING_STATE_CANCELLED ? "was " : "",
                       StateName(tuning.state()), began ? " after " + FormatSeconds(elapsed_s) : "",
                       ".\n"));
  }
}

// Writes what the flags ask for, and prints the result even if that fails.
absl::StatusOr<ExitStatus> Conclude(const Session& session, const v1::Tuning& tuning) {
  const Options& options = session.options();
  std::vector<Tuned> tuned = TunedOf(tuning.spec(), tuning.progress());
  absl::Status exported;
  if (const auto& folder = options.tune.export_folder) {
    exported = Export(tuned, *folder, options.measure.entry, session.stop());
  }
  PrintResult(options, tuning, tuned);
  if (!options.json) Print(ExportText(tuned));
  const std::string fault = FaultOf(tuning, tuned);
  if (!fault.empty()) Say(Printable(fault));

  absl::Status written = WithContext(exported, "--export");
  if (const auto& path = options.tune.report) {
    const absl::Status reported = WriteReport(*path, tuning, tuned);
    if (reported.ok() && !options.json) Print(absl::StrCat("The report is ", *path, ".\n"));
    written.Update(WithContext(reported, "--report"));
  }
  if (written.ok()) return fault.empty() ? ExitStatus::kSuccess : ExitStatus::kCandidateFailed;
  return absl::InvalidArgumentError(absl::StrCat(
      written.message(), "\nThe result is kept: `kdyno wait ", tuning.id(), "` writes it too."));
}

absl::Status PrintSpec(const v1::TuneSpec& spec) {
  std::string json;
  KDYNO_RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(
      spec, &json, {.preserve_proto_field_names = true}));
  Print(json + "\n");
  return absl::OkStatus();
}

}  // namespace

bool IsTuningId(std::string_view id) {
  // A batch's is one shorter, and a future's has a dash.
  return id.size() == 14 && id.starts_with('t') && std::ranges::all_of(id, absl::ascii_isalnum);
}

absl::StatusOr<ExitStatus> TuneCommand(Session& session) {
  const Options& options = session.options();
  KDYNO_ASSIGN_OR_RETURN(v1::TuneSpec spec, SpecOf(options));
  if (options.tune.dry_run) {
    KDYNO_RETURN_IF_ERROR(PrintSpec(spec));
    return ExitStatus::kSuccess;
  }
  if (options.measure.detach && (options.tune.export_folder || options.tune.report)) {
    return absl::InvalidArgumentError(
        "--detach returns before there is a result: give --export and --report to `kdyno wait`");
  }
  const auto tasks = MergeTasks(std::vector(spec.tasks().begin(), spec.tasks().end()), Say);
  spec.mutable_tasks()->Assign(tasks.begin(), tasks.end());
  KDYNO_RETURN_IF_ERROR(CheckOutputs(options, TunedOf(spec, {})));

  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());
  KDYNO_ASSIGN_OR_RETURN(const v1::Tuning started, StartTuning(*connection, spec, session.stop()));
  const std::string& id = started.id();
  if (options.measure.detach && !session.stop().stop_requested()) {
    Print(options.json ? JsonObject().Add("id", id).Line() : id + "\n");
    if (!options.json) Say(absl::StrCat("started; `kdyno wait ", id, "` follows it"));
    return ExitStatus::kSuccess;
  }
  Say(Printable(absl::StrCat("tuning ", TitleOf(TunedOf(spec, {})), " as job ", id)));
  KDYNO_ASSIGN_OR_RETURN(const v1::Tuning tuning, Follow(session, id, spec.placement()));
  return Conclude(session, tuning);
}

absl::StatusOr<ExitStatus> WaitForTuningCommand(Session& session) {
  const Options& options = session.options();
  if (options.operands.size() > 1 && (options.tune.export_folder || options.tune.report)) {
    return absl::InvalidArgumentError("--export and --report take one job at a time");
  }
  KDYNO_RETURN_IF_ERROR(CheckOutputs(options, std::vector<Tuned>(1)));
  ExitStatus worst = ExitStatus::kSuccess;
  for (const std::string& id : options.operands) {
    KDYNO_ASSIGN_OR_RETURN(const v1::Tuning tuning, Follow(session, id, std::nullopt));
    KDYNO_ASSIGN_OR_RETURN(const ExitStatus status, Conclude(session, tuning));
    worst = std::max(worst, status);
  }
  return worst;
}

absl::StatusOr<ExitStatus> CancelTuningCommand(Session& session) {
  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());
  for (const std::string& id : session.options().operands) {
    KDYNO_ASSIGN_OR_RETURN(const v1::Tuning tuning, Cancel(*connection, id));
    PrintResult(session.options(), tuning, TunedOf(tuning.spec(), tuning.progress()));
  }
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
