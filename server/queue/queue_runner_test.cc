#include "server/queue/queue_runner.h"

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "core/base/mutex.h"
#include "core/base/status_matchers.h"
#include "core/base/version.h"
#include "core/runner/result.h"
#include "core/runner/runner_contract.h"
#include "server/queue/test_farm.h"

namespace kdyno {
namespace {

// Does what each input's name says, on a thread of its own.
class ObedientWorker final : public WorkerLink {
 public:
  explicit ObedientWorker(Queue& queue) : queue_(queue), id_(queue.Connect(*this).value()) {
    v1::WorkRequest message;
    message.mutable_hello()->set_protocol(kWorkerProtocol);
    *message.mutable_hello()->mutable_worker() = TestWorkerInfo("obedient");
    EXPECT_OK(queue_.Receive(id_, message));
    thread_ = std::jthread([this] {
      while (const std::optional<v1::WorkResponse> next = Next()) Handle(*next);
    });
  }

  ~ObedientWorker() override { queue_.Stop(); }

  void Send(v1::WorkResponse message) override { Post(std::move(message)); }
  void Close() override { Post(std::nullopt); }

 private:
  void Post(std::optional<v1::WorkResponse> message) {
    const MutexLock lock(mutex_);
    inbox_.push_back(std::move(message));
    posted_.NotifyAll();
  }

  std::optional<v1::WorkResponse> Next() {
    const MutexLock lock(mutex_);
    while (inbox_.empty()) posted_.Wait(mutex_);
    std::optional<v1::WorkResponse> message = std::move(inbox_.front());
    inbox_.pop_front();
    return message;
  }

  void Handle(const v1::WorkResponse& message) {
    if (!message.has_group() && !message.has_cancel()) return;
    const uint64_t id = message.has_group() ? message.group().id() : message.cancel().group_id();
    const v1::Group& group = groups_.try_emplace(id, message.group()).first->second;
    for (const int index : message.cancel().indices()) cancelled_.emplace(id, index);

    v1::WorkRequest answer;
    answer.mutable_finished()->set_group_id(id);
    for (int i = 0; i < group.inputs_size(); ++i) {
      const RunnerInput& input = group.inputs(i);
      if (input.name() == "hangs" && !cancelled_.contains({id, i})) return;
      *answer.mutable_finished()->add_results() =
          input.name() == "crashes" ? FailedResult(v1::STATUS_CRASH, "SIGSEGV") : TestResult(input);
    }
    queue_.Receive(id_, answer).IgnoreError();
  }

  Mutex mutex_;
  CondVar posted_;
  std::deque<std::optional<v1::WorkResponse>> inbox_ ABSL_GUARDED_BY(mutex_);
  std::map<uint64_t, v1::Group> groups_;
  std::set<std::pair<uint64_t, int>> cancelled_;
  Queue& queue_;
  const LinkId id_;
  std::jthread thread_;
};

class Fixture final : public RunnerFixture {
 public:
  Runner& runner() override { return runner_; }

  RunnerInput InputThat(Behaviour behaviour) override {
    RunnerInput input = TestRequest(1).inputs(0);
    if (behaviour == Behaviour::kCrashes) input.set_name("crashes");
    if (behaviour == Behaviour::kHangs) input.set_name("hangs");
    return input;
  }

 private:
  TestFarm farm_;
  ObedientWorker worker_{farm_.queue()};
  QueueRunner runner_{farm_.shared_queue()};
};

std::unique_ptr<RunnerFixture> MakeFixture() { return std::make_unique<Fixture>(); }

INSTANTIATE_TEST_SUITE_P(QueueRunner, RunnerContract, testing::Values(&MakeFixture));

TEST(QueueRunner, ItsBatchesAreNotListedAndEndWithTheCoordinator) {
  TestFarm farm;
  const RunnerInput input = TestRequest(1).inputs(0);
  ASSERT_OK(QueueRunner(farm.shared_queue()).Run({&input, 1}));
  EXPECT_FALSE(farm.queue().activity().idle);
  EXPECT_THAT(farm.queue().ListBatches({}).value().batches(), testing::IsEmpty());
  farm.Restart();
  EXPECT_TRUE(farm.queue().activity().idle);
  EXPECT_THAT(farm.Join("w").groups, testing::IsEmpty());
}

}  // namespace
}  // namespace kdyno
