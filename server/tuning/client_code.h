// Stand-ins for the mutators and the runner that stay in a client. What the client gets wrong is
// InvalidArgument, which ends the search.
#ifndef KDYNO_SERVER_TUNING_CLIENT_CODE_H_
#define KDYNO_SERVER_TUNING_CLIENT_CODE_H_

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/runner/settable_future.h"
#include "core/search/mutators/mutator.h"
#include "server/tuning/board.h"

namespace kdyno {

// The spec's mutators, built-in or not. While no client answers, those of a client change nothing.
// `spec` and `board` must outlive them.
absl::StatusOr<Mutators> MutatorsOf(const v1::TuneSpec& spec, Board& board,
                                    const std::stop_token& stop);

// Sends batches to whichever client answers, one at a time.
class ClientRunner final : public Runner {
 public:
  // Adds a kernel's object and trace to a call.
  using DescribeKernel = std::function<absl::Status(const v1::Kernel&, v1::MeasureCall&)>;

  // `spec` is pinned. It and `board` must outlive the runner.
  ClientRunner(const v1::TuneSpec& spec, Board& board, DescribeKernel describe);

  absl::StatusOr<RunnerFutures> Run(std::span<const RunnerInput> inputs) override;

 private:
  struct Candidate {
    RunnerInput input;
    std::shared_ptr<SettableFuture> future;
  };
  using Batch = std::vector<Candidate>;

  void Serve(const std::stop_token& stop);
  absl::StatusOr<std::vector<RunnerResult>> Measure(const Batch& batch,
                                                    const std::stop_token& stop);

  const v1::TuneSpec& spec_;
  Board& board_;
  const DescribeKernel describe_;
  Mutex mutex_;
  CondVar changed_;
  std::deque<Batch> batches_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_CLIENT_CODE_H_
