#include "client/cli/commands/record_commands.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/commands/code_format.h"
#include "client/cli/commands/tuned_code.h"
#include "client/cli/inputs/settings.h"
#include "client/cli/inputs/task_list.h"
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

namespace json = google::protobuf::json;

constexpr int kRecordVersion = 1;
constexpr FileLimit kFileLimit = {1 << 30, "a file of records"};

absl::StatusOr<v1::Product> ParseFormat(std::string_view format) {
  if (const auto product = ProductNamed(format)) return *product;
  return absl::InvalidArgumentError(
      absl::StrCat("--format ", format, ": give one of ", kCodeFormats));
}

// The command that would make what `best` was asked for.
std::string TuneCommandFor(const Options& options) {
  const MeasureOptions& flags = options.measure;
  return absl::StrCat("kdyno tune ", absl::StrJoin(options.operands, " "),
                      flags.target ? absl::StrCat(" --target '", *flags.target, "'") : "",
                      flags.threads ? absl::StrCat(" --threads ", *flags.threads) : "",
                      flags.cold ? " --cold" : "");
}

// Sets each one's best and trials, or says why it has none. Returns how many have one.
absl::StatusOr<size_t> LookUp(Session& session, std::span<Tuned> tuned) {
  v1::GetBestRequest request;
  KDYNO_ASSIGN_OR_RETURN(*request.mutable_placement(), PlacementOf(session.options().measure));
  request.set_cold(session.options().measure.cold);
  size_t found = 0;
  for (Tuned& one : tuned) {
    *request.mutable_workload() = one.task.workload();
    const auto response = session.Call<v1::GetBestResponse>(request);
    if (absl::IsNotFound(response.status())) {
      Say(Printable(response.status().message()));
      continue;
    }
    KDYNO_RETURN_IF_ERROR(response.status());
    *one.progress.mutable_best() = response->record();
    one.progress.set_trials(response->trials());
    ++found;
  }
  if (found < tuned.size()) Say("try: " + TuneCommandFor(session.options()));
  return found;
}

absl::Status PrintCode(const Options& options, const v1::Record& best, v1::Product product) {
  CompilerProcess compiler;
  KDYNO_ASSIGN_OR_RETURN(std::string text, TextOf(best, product, options.measure.entry, compiler));
  const JsonObject json = JsonObject()
                              .Add("workload", best.workload().spelling())
                              .Add("target", RawJson{best.target()})
                              .Add("format", options.tune.format.value_or(""))
                              .Add("text", text);
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  Print(options.json ? json.Line() : text);
  return absl::OkStatus();
}

absl::StatusOr<v1::Record> ParseRecord(const std::string& line) {
  v1::Record record;
  const absl::Status parsed =
      json::JsonStringToMessage(line, &record, {.case_insensitive_enum_parsing = true});
  if (parsed.ok()) return record;
  // A later version may have fields that this one lacks.
  record.Clear();
  if (json::JsonStringToMessage(line, &record, {.ignore_unknown_fields = true}).ok() &&
      record.version() > kRecordVersion) {
    return absl::InvalidArgumentError(absl::StrCat("the record has version ", record.version(),
                                                   ", and this kdyno reads up to ", kRecordVersion,
                                                   ": upgrade it"));
  }
  std::string reason = ToValidUtf8(parsed.message());
  absl::RemoveExtraAsciiWhitespace(&reason);  // Protobuf varies its spaces on purpose.
  return absl::InvalidArgumentError("not a record: " + Printable(reason));
}

// Turns the coordinator's "record 3: CAUSE" into "FILE:LINE: CAUSE".
absl::Status WithPlace(const absl::Status& status, std::span<const std::string> places) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(status.message(), absl::MaxSplits(": ", 1));
  size_t position = 0;
  if (!absl::SimpleAtoi(absl::StripPrefix(parts.first, "record "), &position) || position < 1 ||
      position > places.size()) {
    return status;
  }
  return {status.code(), absl::StrCat(places[position - 1], ": ", Printable(parts.second))};
}

absl::StatusOr<v1::ImportRecordsResponse> Import(Session& session) {
  std::vector<v1::Record> records;
  std::vector<std::string> places;
  for (const std::string& operand : session.options().operands) {
    const std::string path = operand == "-" ? "/dev/stdin" : operand;
    KDYNO_ASSIGN_OR_RETURN(const std::vector<NumberedLine> lines, ReadLines(path, kFileLimit));
    for (const NumberedLine& line : lines) {
      places.push_back(absl::StrCat(path, ":", line.number));
      absl::StatusOr<v1::Record> record = ParseRecord(line.text);
      KDYNO_RETURN_IF_ERROR(WithContext(record.status(), places.back()));
      records.push_back(*std::move(record));
    }
  }
  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());
  auto response = ImportRecords(*connection, records, session.stop());
  if (!response.ok()) return WithPlace(response.status(), places);
  return response;
}

absl::StatusOr<std::vector<v1::ExportRecordsRequest>> ExportRequests(const Options& options) {
  v1::ExportRecordsRequest all;
  if (options.measure.target) {
    KDYNO_ASSIGN_OR_RETURN(const v1::Placement placement, PlacementOf(options.measure));
    all.set_target(placement.target());
  }
  if (options.operands.empty()) return std::vector{all};
  KDYNO_ASSIGN_OR_RETURN(const auto tasks, ReadTasks(options.operands));
  std::vector<v1::ExportRecordsRequest> requests;
  for (const v1::TuneTask& task : MergeTasks(tasks, [](std::string_view) {})) {
    *requests.emplace_back(all).mutable_workload() = task.workload();
  }
  return requests;
}

}  // namespace

absl::StatusOr<ExitStatus> BestCommand(Session& session) {
  const Options& options = session.options();
  KDYNO_ASSIGN_OR_RETURN(const auto given, ReadTasks(options.operands));
  const std::vector<v1::TuneTask> tasks = MergeTasks(given, Say);
  v1::TuneSpec spec;
  spec.mutable_tasks()->Assign(tasks.begin(), tasks.end());
  std::vector<Tuned> tuned = TunedOf(spec, {});
  const auto& folder = options.tune.export_folder;
  if (folder) KDYNO_RETURN_IF_ERROR(CheckExport(tuned, *folder, options.measure.entry));
  KDYNO_ASSIGN_OR_RETURN(const auto product, ParseFormat(options.tune.format.value_or("steps")));
  if (options.tune.format && tuned.size() > 1) {
    return absl::InvalidArgumentError("--format prints one workload's code: name only one");
  }

  KDYNO_ASSIGN_OR_RETURN(const size_t found, LookUp(session, tuned));
  if (found == 0) return ExitStatus::kCandidateFailed;
  if (options.tune.format) {
    KDYNO_RETURN_IF_ERROR(PrintCode(options, tuned[0].progress.best(), product));
    return ExitStatus::kSuccess;
  }
  if (folder) {
    KDYNO_RETURN_IF_ERROR(
        WithContext(Export(tuned, *folder, options.measure.entry, session.stop()), "--export"));
  }
  Print(options.json ? TunedJson({}, tuned) : TunedText(tuned) + ExportText(tuned));
  return found == tuned.size() ? ExitStatus::kSuccess : ExitStatus::kCandidateFailed;
}

absl::StatusOr<ExitStatus> ExportRecordsCommand(Session& session) {
  const Options& options = session.options();
  const auto& output = options.tune.output;
  KDYNO_ASSIGN_OR_RETURN(const auto requests, ExportRequests(options));
  if (output) KDYNO_RETURN_IF_ERROR(WithContext(CheckWritableFile(*output), "--output"));
  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());

  // A file is replaced only once all of it has come.
  std::string unwritten;
  int64_t count = 0;
  const auto on_record = [&](const v1::Record& record) {
    std::string line;
    KDYNO_RETURN_IF_ERROR(json::MessageToJsonString(
        record, &line, {.preserve_proto_field_names = true, .unquote_int64_if_possible = true}));
    absl::StrAppend(&unwritten, line, "\n");
    if (!output) Print(std::exchange(unwritten, ""));
    ++count;
    return absl::OkStatus();
  };
  for (const v1::ExportRecordsRequest& request : requests) {
    KDYNO_RETURN_IF_ERROR(ExportRecords(*connection, request, on_record, session.stop()));
  }
  if (output) {
    KDYNO_RETURN_IF_ERROR(WithContext(WriteOutput(*output, unwritten), "--output"));
    Print(options.json ? JsonObject().Add("records", count).Add("file", *output).Line()
                       : absl::StrCat("Wrote ", Counted(count, "record"), " to ", *output, ".\n"));
  } else if (count == 0) {
    Say("no records");
  }
  return ExitStatus::kSuccess;
}

absl::StatusOr<ExitStatus> ImportRecordsCommand(Session& session) {
  const absl::StatusOr<v1::ImportRecordsResponse> response = Import(session);
  if (absl::IsInvalidArgument(response.status())) {
    return absl::InvalidArgumentError(
        absl::StrCat(response.status().message(), "\nNothing was imported."));
  }
  KDYNO_RETURN_IF_ERROR(response.status());
  const int64_t skipped = response->skipped();
  Print(session.options().json
            ? JsonObject().Add("added", response->added()).Add("skipped", skipped).Line()
            : absl::StrCat("Added ", Counted(response->added(), "record"),
                           skipped > 0 ? absl::StrCat(", and had ", skipped, " already") : "",
                           ".\n"));
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
