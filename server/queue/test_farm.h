// For tests: the real queue and stores, with a clock and workers that the test moves by hand.
#ifndef KDYNO_SERVER_QUEUE_TEST_FARM_H_
#define KDYNO_SERVER_QUEUE_TEST_FARM_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/base/file.h"
#include "server/queue/queue.h"

namespace kdyno {

v1::WorkerInfo TestWorkerInfo(const std::string& name, int slots = 1,
                              const std::string& device_model = "model");

// Valid inputs named "0", "1" and so on, whose artifact every TestFarm holds.
v1::RunRequest TestRequest(int count);

// STATUS_OK, with the input's name as its output.
RunnerResult TestResult(const RunnerInput& input, double device_seconds = 0.016);

Ids IdsOf(const std::vector<std::string>& ids);

class TestWorker final : public WorkerLink {
 public:
  explicit TestWorker(Queue& queue);

  absl::Status Say(const v1::WorkRequest& message);

  // The ids of the groups that it holds.
  uint64_t oldest() const { return groups.begin()->first; }
  uint64_t newest() const { return groups.rbegin()->first; }
  std::vector<int> GroupSizes() const;

  void Start(uint64_t group);
  void Finish(uint64_t group, double device_seconds = 0.016);
  void Finish(uint64_t group, const std::vector<RunnerResult>& results);
  void FinishAll();
  void Return(uint64_t group, const std::string& failure = "");
  void Leave();

  void Send(v1::WorkResponse message) override;
  void Close() override { connected = false; }

  std::string name;
  bool connected = true;
  bool silent = false;
  int heartbeats = 0;
  std::map<uint64_t, v1::Group> groups;
  std::set<uint64_t> recalled;
  std::map<uint64_t, std::vector<int>> cancelled;

 private:
  Queue& queue_;
  const LinkId id_;
};

class TestFarm {
 public:
  explicit TestFarm(Queue::Options options = {});

  Queue& queue() { return *queue_; }
  ArtifactStore& artifacts() { return *artifacts_; }
  const std::shared_ptr<Queue>& shared_queue() { return queue_; }

  // The worker lives as long as the farm.
  TestWorker& Connect();
  TestWorker& Join(const v1::WorkerInfo& info);
  TestWorker& Join(const std::string& name) { return Join(TestWorkerInfo(name)); }

  // Returns the batch's id.
  std::string Run(const v1::RunRequest& request);
  std::string Run(int count) { return Run(TestRequest(count)); }

  // It brings its kernel along.
  absl::StatusOr<v1::RunResponse> RunAs(const std::string& user, v1::RunRequest request);
  FutureList Poll(const std::string& id);
  // Such as "queued", "running" and "ok", with their counts.
  std::map<std::string, int> Count(const std::string& id);

  // Meanwhile each worker that is not silent sends heartbeats.
  void Pass(double seconds);

  // With the disk as a crash would leave it.
  void Restart();

 private:
  void Open();

  Queue::Options options_;
  TempFolder folder_;
  TimePoint now_;
  std::deque<TestWorker> workers_;
  std::unique_ptr<ArtifactStore> artifacts_;
  std::shared_ptr<Queue> queue_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_TEST_FARM_H_
