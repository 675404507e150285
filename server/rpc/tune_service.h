#ifndef KDYNO_SERVER_RPC_TUNE_SERVICE_H_
#define KDYNO_SERVER_RPC_TUNE_SERVICE_H_

#include <chrono>
#include <cstdint>
#include <future>
#include <optional>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/mutex.h"
#include "core/base/status_macros.h"
#include "kdyno/v1/tune.grpc.pb.h"
#include "server/rpc/reply.h"
#include "server/tuning/record_import.h"
#include "server/tuning/records.h"
#include "server/tuning/tunings.h"

namespace kdyno {

using TuneCall = grpc::ServerReaderWriter<v1::TuneResponse, v1::TuneRequest>;

// Reads a client's answers on a thread of its own. Only cancelling the call ends a read, and that
// hides the call's status, so it reads only while an answer is owed.
class AnswerReader {
 public:
  AnswerReader(grpc::ServerContext& context, TuneCall& stream, Board& board, int64_t reader)
      : context_(context), stream_(stream), board_(board), reader_(reader) {}

  ~AnswerReader() {
    if (!reading_.valid()) return;
    {
      const MutexLock lock(mutex_);
      ending_ = true;
      changed_.NotifyAll();
    }
    // A client that has been sent the job's end hangs up within this.
    if (reading_.wait_for(std::chrono::seconds(1)) != std::future_status::ready)
      context_.TryCancel();
    reading_.wait();
  }

  void Expect(int64_t call) {
    const MutexLock lock(mutex_);
    owed_.insert(call);
    changed_.NotifyAll();
    if (!reading_.valid()) reading_ = std::async(std::launch::async, [this] { ReadAnswers(); });
  }

  // What was wrong with a message.
  absl::Status status() {
    const MutexLock lock(mutex_);
    return status_;
  }

 private:
  void ReadAnswers() {
    for (v1::TuneRequest answer; AwaitDebt() && stream_.Read(&answer);) {
      absl::Status status = board_.Answer(answer);
      const MutexLock lock(mutex_);
      owed_.erase(CallOf(answer));
      status_ = std::move(status);
    }
    board_.StopAnswering(reader_);
  }

  bool AwaitDebt() {
    const MutexLock lock(mutex_);
    while (owed_.empty() && !ending_ && status_.ok()) changed_.Wait(mutex_);
    return !ending_ && status_.ok();
  }

  grpc::ServerContext& context_;
  TuneCall& stream_;
  Board& board_;
  const int64_t reader_;
  Mutex mutex_;
  CondVar changed_;
  std::set<int64_t> owed_ ABSL_GUARDED_BY(mutex_);
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  std::future<void> reading_;
};

class TuneService final : public v1::TuneService::Service {
 public:
  TuneService(Gate& gate, Tunings& tunings) : gate_(gate), tunings_(tunings) {}

  grpc::Status Tune(grpc::ServerContext* context, TuneCall* stream) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) -> absl::Status {
      v1::TuneRequest first;
      stream->Read(&first);
      KDYNO_RETURN_IF_ERROR(pass.check());
      KDYNO_ASSIGN_OR_RETURN(Follower follower, tunings_.Follow(first, pass.caller));
      absl::Status status = Converse(*context, pass, *stream, follower);
      // A shutdown drops calls too, but by then the job is suspended and stays so.
      if (absl::IsCancelled(status) && follower.cancel_on_disconnect) follower.job->Cancel();
      return status;
    });
  }

  grpc::Status CancelTuning(grpc::ServerContext* context, const v1::CancelTuningRequest* request,
                            v1::CancelTuningResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(tunings_.Cancel(request->id(), pass.caller), response->mutable_tuning());
    });
  }

  grpc::Status ListTunings(grpc::ServerContext* context, const v1::ListTuningsRequest* request,
                           v1::ListTuningsResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(tunings_.List(*request, pass.caller), response);
    });
  }

  grpc::Status GetBest(grpc::ServerContext* context, const v1::GetBestRequest* request,
                       v1::GetBestResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(tunings_.GetBest(*request, pass.caller), response);
    });
  }

  grpc::Status ExportRecords(grpc::ServerContext* context, const v1::ExportRecordsRequest* request,
                             grpc::ServerWriter<v1::ExportRecordsResponse>* writer) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return kdyno::ExportRecords(tunings_.store(), pass.caller.user, *request,
                                  [&](const auto& response) {
                                    return writer->Write(response) ? pass.check() : CallerLeft();
                                  });
    });
  }

  grpc::Status ImportRecords(grpc::ServerContext* context,
                             grpc::ServerReader<v1::ImportRecordsRequest>* reader,
                             v1::ImportRecordsResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(Import(*context, pass, *reader), response);
    });
  }

 private:
  using enum Gate::Need;

  // A synchronous handler has to ask whether its caller is still there.
  static constexpr std::chrono::milliseconds kCallerCheck{100};

  static absl::Status Converse(grpc::ServerContext& context, const Gate::Pass& pass,
                               TuneCall& stream, Follower& follower) {
    Board& board = follower.job->board();
    AnswerReader answers(context, stream, board, follower.reader.id);
    const absl::Cleanup leave = [&] { board.StopAnswering(follower.reader.id); };
    while (!follower.reader.ended) {
      KDYNO_ASSIGN_OR_RETURN(
          const std::optional<v1::TuneResponse> message,
          board.Next(follower.reader, std::chrono::steady_clock::now() + kCallerCheck));
      KDYNO_RETURN_IF_ERROR(answers.status());
      KDYNO_RETURN_IF_ERROR(pass.check());
      if (message && !message->has_tuning()) answers.Expect(CallOf(*message));
      if (message ? !stream.Write(*message) : context.IsCancelled()) return CallerLeft();
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::ImportRecordsResponse> Import(
      const grpc::ServerContext& context, const Gate::Pass& pass,
      grpc::ServerReader<v1::ImportRecordsRequest>& reader) {
    RecordImport records;
    for (v1::ImportRecordsRequest request; reader.Read(&request);) {
      for (v1::Record& record : *request.mutable_records()) {
        KDYNO_RETURN_IF_ERROR(records.Add(std::move(record)));
      }
    }
    // A dropped call ends its reads as a whole one does, and may tell so only after a write.
    reader.SendInitialMetadata();
    if (context.IsCancelled()) return CallerLeft();
    KDYNO_RETURN_IF_ERROR(pass.check());
    return records.Commit(tunings_.store(), pass.caller.user);
  }

  Gate& gate_;
  Tunings& tunings_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_TUNE_SERVICE_H_
