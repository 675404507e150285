#ifndef KDYNO_SERVER_QUEUE_QUEUE_RUNNER_H_
#define KDYNO_SERVER_QUEUE_QUEUE_RUNNER_H_

#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "core/runner/runner.h"

namespace kdyno {

class Queue;

// The farm as a Runner, for code inside the coordinator. It finds artifacts in the queue's store.
class QueueRunner final : public Runner {
 public:
  explicit QueueRunner(std::shared_ptr<Queue> queue, std::string owner = "")
      : queue_(std::move(queue)), owner_(std::move(owner)) {}

  absl::StatusOr<RunnerFutures> Run(std::span<const RunnerInput> inputs) override;

 private:
  const std::shared_ptr<Queue> queue_;
  const std::string owner_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_QUEUE_RUNNER_H_
