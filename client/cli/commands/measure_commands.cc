#include "client/cli/commands/measure_commands.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands/pause_notice.h"
#include "client/cli/commands/prepare.h"
#include "client/cli/output/report.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "client/submit.h"
#include "core/base/api_limits.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/result.h"
#include "google/protobuf/util/json_util.h"

namespace kdyno {
namespace {

using Futures = std::vector<v1::RunnerFuture>;

template <typename Request>
Request RequestFor(std::span<const std::string> ids) {
  Request request;
  for (const std::string& id : ids) request.add_ids(ToValidUtf8(id));
  return request;
}

// Waits for `futures`, which `ids` stand for, and returns them done. An interrupt cancels those
// that this command made. Under --json it prints the lines of run and wait as they become known.
absl::StatusOr<Futures> Await(Session& session, std::span<const std::string> ids, Futures futures,
                              const std::optional<v1::Placement>& placement) {
  const Command command = session.options().command;
  const bool prints_lines = session.options().json && command != Command::kCompare;
  // `wait` may be given a future twice.
  std::multimap<std::string, v1::RunnerFuture*> unfinished;
  for (v1::RunnerFuture& future : futures) unfinished.emplace(future.id(), &future);

  ProgressBar progress("measuring", futures.size());
  size_t printed = 0;
  const auto on_done = [&](const v1::RunnerFuture& done) {
    while (const auto entry = unfinished.extract(done.id())) *entry.mapped() = done;
    for (; prints_lines && printed < futures.size() && futures[printed].has_result(); ++printed) {
      Print(ResultJson(futures[printed]).Line());
    }
    progress.Advance();
  };
  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());
  const std::jthread notices = NoticePauses(*connection, placement);
  absl::Status status = connection->Watch(ids, on_done, session.stop());
  if (absl::IsCancelled(status) && command != Command::kWait) {
    const auto cancelled = session.Call<v1::CancelResponse>(RequestFor<v1::CancelRequest>(ids));
    if (cancelled.ok()) std::ranges::for_each(cancelled->futures(), on_done);
  }
  if (unfinished.empty()) return futures;
  KDYNO_RET_CHECK(!status.ok());
  const std::string id_list = absl::StrJoin(ids, " ");
  return absl::Status(status.code(),
                      absl::StrCat(status.message(), "\nThe futures are kept: use `kdyno wait ",
                                   id_list, "` or `kdyno cancel ", id_list, "`."));
}

absl::StatusOr<Futures> AwaitBatch(Session& session, const v1::RunResponse& batch,
                                   const PreparedBatch& prepared) {
  return Await(session, {&batch.batch_id(), 1}, {batch.futures().begin(), batch.futures().end()},
               prepared.inputs[0].placement());
}

ExitStatus ExitStatusOf(const Futures& futures) {
  const auto ok = [](const v1::RunnerFuture& f) { return f.result().status() == v1::STATUS_OK; };
  return std::ranges::all_of(futures, ok) ? ExitStatus::kSuccess : ExitStatus::kCandidateFailed;
}

ExitStatus ExitStatusOf(const PreparedBatch& batch) {
  return batch.has_unreadable_file ? ExitStatus::kWrongCall : ExitStatus::kSuccess;
}

void PrintIds(const Options& options, const v1::RunResponse& batch) {
  for (const v1::RunnerFuture& future : batch.futures()) {
    const JsonObject json = JsonObject()
                                .Add("id", future.id())
                                .Add("name", future.name())
                                .Add("batch", batch.batch_id());
    Print(options.json ? json.Line() : future.id() + "\n");
  }
  if (!options.json) Say(absl::StrCat("queued; `kdyno wait ", batch.batch_id(), "` gets them all"));
}

// Puts each artifact in `folder`, or if that is empty in `request`.
absl::Status PlaceArtifacts(std::span<const RunnerInput> inputs, const Artifacts& artifacts,
                            const std::filesystem::path& folder, v1::RunRequest& request) {
  if (!folder.empty()) KDYNO_RETURN_IF_ERROR(CreateFolder(folder));
  for (const std::string& digest : DigestsOf(inputs)) {
    if (folder.empty()) {
      v1::Artifact& artifact = *request.add_artifacts();
      artifact.set_digest(digest);
      artifact.set_data(*artifacts.Find(digest));
    } else {
      KDYNO_RETURN_IF_ERROR(WriteFile(folder / digest, *artifacts.Find(digest)));
    }
  }
  if (request.ByteSizeLong() <= kMaxMessageBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the request is over the limit of ", FormatBytes(kMaxMessageBytes),
                   ": split the batch, or give --artifact-dir and upload the artifacts"));
}

}  // namespace

absl::StatusOr<ExitStatus> RunCommand(Session& session) {
  Artifacts artifacts;
  KDYNO_ASSIGN_OR_RETURN(const PreparedBatch prepared, PrepareBatch(session, artifacts));
  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());
  KDYNO_ASSIGN_OR_RETURN(const v1::RunResponse batch,
                         Submit(*connection, prepared.inputs, artifacts, session.stop()));
  if (session.options().measure.detach && !session.stop().stop_requested()) {
    PrintIds(session.options(), batch);
    return ExitStatusOf(prepared);
  }
  KDYNO_ASSIGN_OR_RETURN(const Futures futures, AwaitBatch(session, batch, prepared));
  if (!session.options().json) Print(ResultsText(futures));
  return std::max(ExitStatusOf(prepared), ExitStatusOf(futures));
}

absl::StatusOr<ExitStatus> CompareCommand(Session& session) {
  Artifacts artifacts;
  KDYNO_ASSIGN_OR_RETURN(const PreparedBatch prepared, PrepareBatch(session, artifacts));
  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());
  KDYNO_ASSIGN_OR_RETURN(const v1::RunResponse batch,
                         SubmitComparison(*connection, std::span(prepared.inputs).first<2>(),
                                          artifacts, session.stop()));
  KDYNO_ASSIGN_OR_RETURN(const Futures futures, AwaitBatch(session, batch, prepared));
  if (session.options().json) {
    Print(ComparisonJson(futures[0], futures[1]).Line());
  } else {
    const std::string verdict = VerdictText(futures[0], futures[1]);
    Print(absl::StrCat(ResultsText(futures), "\n",
                       verdict.empty() ? "There is no verdict unless both are ok.\n" : verdict));
  }
  return std::max(ExitStatusOf(prepared), ExitStatusOf(futures));
}

absl::StatusOr<ExitStatus> BuildCommand(Session& session) {
  Artifacts artifacts;
  KDYNO_ASSIGN_OR_RETURN(const PreparedBatch prepared, PrepareBatch(session, artifacts));
  v1::RunRequest request;
  request.mutable_inputs()->Assign(prepared.inputs.begin(), prepared.inputs.end());
  KDYNO_RETURN_IF_ERROR(PlaceArtifacts(prepared.inputs, artifacts,
                                       session.options().measure.artifact_folder, request));
  std::string json;
  KDYNO_RETURN_IF_ERROR(google::protobuf::util::MessageToJsonString(
      request, &json, {.preserve_proto_field_names = true}));
  Print(json + "\n");

  bool failed = false;
  bool no_worker = false;
  for (const RunnerInput& input : prepared.inputs) {
    const v1::Build& build = input.kernel().build();
    if (build.error().empty()) continue;
    failed = true;
    no_worker |= build.no_worker();
    if (build.no_worker()) continue;
    Say(Printable(absl::StrCat(input.name(), " does not build:\n", build.error())));
  }
  if (no_worker) {
    Say("no worker matches, so the request has no kernels and ends as no_worker: start a "
        "worker, or name a processor, as in --target 'llvm -mcpu=znver4' or 'cuda -arch=sm_90'");
  }
  return std::max(ExitStatusOf(prepared),
                  failed ? ExitStatus::kCandidateFailed : ExitStatus::kSuccess);
}

absl::StatusOr<ExitStatus> WaitCommand(Session& session) {
  const std::vector<std::string>& ids = session.options().operands;
  KDYNO_ASSIGN_OR_RETURN(const auto known,
                         session.Call<v1::PollResponse>(RequestFor<v1::PollRequest>(ids)));
  KDYNO_ASSIGN_OR_RETURN(
      const Futures futures,
      Await(session, ids, {known.futures().begin(), known.futures().end()}, std::nullopt));
  if (!session.options().json) Print(ResultsText(futures));
  return ExitStatusOf(futures);
}

absl::StatusOr<ExitStatus> CancelCommand(Session& session) {
  const auto request = RequestFor<v1::CancelRequest>(session.options().operands);
  KDYNO_ASSIGN_OR_RETURN(const auto response, session.Call<v1::CancelResponse>(request));
  Table table({"id", "kernel", "status"});
  std::string lines;
  for (const v1::RunnerFuture& future : response.futures()) {
    table.AddRow({future.id(), future.name(), StatusName(future.result().status())});
    lines += ResultJson(future).Line();
  }
  Print(session.options().json ? lines : table.ToString());
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
