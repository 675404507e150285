#include "client/tuning.h"

#include <cstdint>
#include <thread>
#include <utility>

#include "client/submit.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// However often it is sent, it starts one job.
v1::TuneRequest StartRequest(const v1::TuneSpec& spec) {
  v1::TuneRequest request;
  *request.mutable_start()->mutable_spec() = spec;
  request.mutable_start()->set_request_id(NewRequestId());
  return request;
}

v1::TuneRequest AttachRequest(const std::string& id, const FollowOptions& options) {
  v1::TuneRequest request;
  request.mutable_attach()->set_id(id);
  request.mutable_attach()->set_answers(!options.own.empty());
  request.mutable_attach()->set_cancel_on_disconnect(options.cancel_on_disconnect);
  return request;
}

absl::StatusOr<v1::Tuning> Follow(Connection& connection, const v1::TuneRequest& first,
                                  const FollowOptions& options, const std::stop_token& stop) {
  v1::Tuning job;
  MutateAnswerer mutators(options.own.mutators);
  const auto converse = [&](TuneStream& stream) {
    stream.Write(job.id().empty() ? first : AttachRequest(job.id(), options));
    std::jthread measuring;
    for (v1::TuneResponse response; stream.Read(response);) {
      if (response.has_tuning()) {
        job = std::move(*response.mutable_tuning());
        if (options.on_progress) options.on_progress(job);
        if (job.state() >= v1::TUNING_STATE_FINISHED) return;
      } else if (response.has_mutate()) {
        v1::TuneRequest answer;
        *answer.mutable_mutated() = mutators.Answer(job.spec(), response.mutate());
        stream.Write(answer);
      } else if (response.has_measure()) {
        // The coordinator asks again only once it has the answer, so this does not wait long.
        if (measuring.joinable()) measuring.join();
        measuring = std::jthread([&, call = std::move(*response.mutable_measure())] {
          v1::TuneRequest answer;
          *answer.mutable_measured() = AnswerWith(options.own.measure, call);
          stream.Write(answer);
        });
      }
    }
  };
  KDYNO_RETURN_IF_ERROR(
      connection.Retry([&](Channel& channel) { return channel.Tune(converse, stop); }, stop));
  return job;
}

}  // namespace

absl::StatusOr<v1::Tuning> StartTuning(Connection& connection, const v1::TuneSpec& spec,
                                       const std::stop_token& stop) {
  const v1::TuneRequest request = StartRequest(spec);
  v1::TuneResponse response;
  const auto converse = [&](TuneStream& stream) {
    stream.Write(request);
    stream.Read(response);
  };
  // No attempt is cut short, so that the caller learns of a job that was started.
  KDYNO_RETURN_IF_ERROR(
      connection.Retry([&](Channel& channel) { return channel.Tune(converse, {}); }, stop));
  KDYNO_RET_CHECK(response.has_tuning());
  return response.tuning();
}

absl::StatusOr<v1::Tuning> FollowTuning(Connection& connection, const std::string& id,
                                        const FollowOptions& options, const std::stop_token& stop) {
  v1::TuneSpec unused;
  KDYNO_RETURN_IF_ERROR(AddToSpec(options.own, unused));
  return Follow(connection, AttachRequest(id, options), options, stop);
}

absl::StatusOr<v1::Tuning> RunTuning(Connection& connection, const v1::TuneSpec& spec,
                                     const FollowOptions& options, const std::stop_token& stop) {
  v1::TuneRequest request = StartRequest(spec);
  KDYNO_RETURN_IF_ERROR(AddToSpec(options.own, *request.mutable_start()->mutable_spec()));
  request.mutable_start()->set_cancel_on_disconnect(options.cancel_on_disconnect);
  return Follow(connection, request, options, stop);
}

absl::Status ExportRecords(Connection& connection, const v1::ExportRecordsRequest& request,
                           const std::function<absl::Status(const v1::Record&)>& on_record,
                           const std::stop_token& stop) {
  absl::Status taken;
  int64_t passed = 0;
  const auto attempt = [&](Channel& channel) {
    // Records are only ever added, so a new stream begins with those that the last one had.
    int64_t seen = 0;
    const auto pass_if_new = [&](const v1::Record& record) {
      if (++seen <= passed) return true;
      passed = seen;
      taken = on_record(record);
      return taken.ok();
    };
    return channel.ExportRecords(request, pass_if_new, stop);
  };
  KDYNO_RETURN_IF_ERROR(connection.Retry(attempt, stop));
  return taken;
}

absl::StatusOr<v1::ImportRecordsResponse> ImportRecords(Connection& connection,
                                                        std::span<const v1::Record> records,
                                                        const std::stop_token& stop) {
  v1::ImportRecordsResponse response;
  KDYNO_RETURN_IF_ERROR(connection.Retry(
      [&](Channel& channel) { return channel.ImportRecords(records, response, stop); }, stop));
  return response;
}

}  // namespace kdyno
