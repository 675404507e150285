// Seeded random histories of clients, workers and faults, checked against a simple model.
// Set KDYNO_HISTORIES for a long run.
#include <cstdlib>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/globals.h"
#include "core/base/random.h"
#include "core/base/status_matchers.h"
#include "server/queue/test_farm.h"
#include "server/store/full_disk.h"

namespace kdyno {
namespace {

// What must become of one input.
struct Fate {
  std::string id;
  int losses = 0;
  std::optional<v1::Status> status;
  std::string worker;
};

class History {
 public:
  explicit History(int seed) : random_(seed) {}

  void Step() {
    std::erase_if(workers_, [](const TestWorker* worker) { return !worker->connected; });
    const int roll = Below(100);
    if (roll < 8) {
      EXPECT_TRUE(Submit());
    } else if (roll < 12) {
      Cancel();
    } else if (roll < 13) {
      farm_.Restart();
    } else if (roll < 16) {
      farm_.Pass(1);
    } else if (roll < 22 || workers_.empty()) {
      if (workers_.size() < 4) Join(Below(2) == 0 ? "A" : "B");
    } else if (roll < 30) {
      Disturb(*workers_[Below(workers_.size())]);
    } else {
      Move(*workers_[Below(workers_.size())]);
    }
    CheckLeases();
    CheckCensus();
  }

  // Once the faults end, every input must reach its fate.
  void Conclude() {
    std::erase_if(workers_, [](const TestWorker* worker) { return !worker->connected; });
    Join("A");
    Join("B");
    farm_.Pass(60);
    for (bool busy = true; std::exchange(busy, false);) {
      for (TestWorker* worker : workers_) {
        if (worker->groups.empty()) continue;
        Finish(*worker, worker->oldest());
        busy = true;
      }
    }
    farm_.Restart();
    std::map<std::string, std::set<std::string>> models;  // By batch.
    for (const auto& [name, fate] : fates_) {
      const RunnerResult result = farm_.Poll(fate.id)[0].result();
      ASSERT_EQ(result.status(), fate.status) << name;
      if (fate.status != v1::STATUS_OK) continue;
      EXPECT_EQ(result.output(), name);
      EXPECT_EQ(result.worker(), fate.worker);
      models[fate.id.substr(0, fate.id.find('-'))].insert(result.device_model());
    }
    for (const auto& [batch, used] : models) EXPECT_EQ(used.size(), 1) << batch;
    EXPECT_TRUE(farm_.queue().activity().idle);
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_.Bits() % limit); }

  void Join(const std::string& model) {
    workers_.push_back(&farm_.Join(TestWorkerInfo("w", 1 + Below(2), model)));
  }

  // Tells whether it was acknowledged.
  bool Submit() {
    v1::RunRequest request = TestRequest(1 + Below(Below(4) == 0 ? 80 : 4));
    for (RunnerInput& input : *request.mutable_inputs()) {
      input.set_name(std::to_string(fates_.size()) + "/" + input.name());
    }
    request.mutable_inputs(0)->mutable_limits()->set_priority(Below(3));
    const absl::StatusOr<v1::RunResponse> response = farm_.RunAs(std::to_string(Below(3)), request);
    if (!response.ok()) return false;
    for (const v1::RunnerFuture& future : response->futures()) {
      fates_[future.name()].id = future.id();
    }
    return true;
  }

  void Disturb(TestWorker& worker) {
    switch (Below(5)) {
      case 0:
        for (const auto& [id, group] : worker.groups) {
          if (started_.contains(id)) Charge(group);
        }
        worker.silent = true;
        farm_.Pass(12);
        EXPECT_FALSE(worker.connected);
        return;
      case 1:
        return RepeatAResult(worker);
      case 2:
        EXPECT_OK(farm_.queue().Drain(worker.name));
        return;
      case 3:
        EXPECT_OK(farm_.queue().ResumeWorker(worker.name));
        return;
      default: {
        const FullDisk full;
        EXPECT_FALSE(Submit());
        Move(worker);
      }
        farm_.Pass(1);
    }
  }

  // For a group that has ended, or that another worker holds.
  void RepeatAResult(TestWorker& worker) {
    if (holders_.empty()) return;
    const auto& [id, lease] = *std::next(holders_.begin(), Below(holders_.size()));
    if (worker.groups.contains(id)) return;
    worker.Finish(id, std::vector(lease.second, TestResult({})));
  }

  void Cancel() {
    if (fates_.empty()) return;
    Fate& fate = std::next(fates_.begin(), Below(fates_.size()))->second;
    EXPECT_OK(farm_.queue().Cancel(IdsOf({fate.id})));
    if (!fate.status) fate.status = v1::STATUS_CANCELLED;
  }

  void Move(TestWorker& worker) {
    const int roll = Below(100);
    if (roll < 10) {
      for (const auto& [id, group] : worker.groups) {
        if (started_.contains(id)) Charge(group);
      }
      worker.Leave();
      return;
    }
    if (worker.groups.empty()) return;
    const uint64_t id = Below(3) == 0 ? worker.newest() : worker.oldest();
    if (roll < 35) {
      Charge(worker.groups[id]);
      worker.Return(id, "it failed");
    } else if (roll < 38 || (worker.recalled.contains(id) && !started_.contains(id))) {
      worker.Return(id);
    } else if (started_.insert(id).second) {
      worker.Start(id);
    } else {
      Finish(worker, id);
    }
  }

  void Charge(const v1::Group& group) {
    for (const RunnerInput& input : group.inputs()) {
      Fate& fate = fates_.at(input.name());
      if (!fate.status && ++fate.losses == 5) fate.status = v1::STATUS_WORKER_LOST;
    }
  }

  void Finish(TestWorker& worker, uint64_t id) {
    for (const RunnerInput& input : worker.groups[id].inputs()) {
      Fate& fate = fates_.at(input.name());
      if (fate.status) continue;
      fate.status = v1::STATUS_OK;
      fate.worker = worker.name;
    }
    worker.Finish(id, random_.Uniform(0, 0.1));
  }

  void CheckLeases() {
    std::set<std::string> leased;
    for (const TestWorker* worker : workers_) {
      if (!worker->connected) continue;
      EXPECT_LE(worker->groups.size(), 3);
      for (const auto& [id, group] : worker->groups) {
        EXPECT_EQ(holders_.try_emplace(id, worker, group.inputs_size()).first->second.first, worker)
            << "a group id came back";
        for (const RunnerInput& input : group.inputs()) {
          const Fate& fate = fates_.at(input.name());
          EXPECT_TRUE(leased.insert(input.name()).second) << input.name() << " is leased twice";
          EXPECT_EQ(fate.status.value_or(v1::STATUS_CANCELLED), v1::STATUS_CANCELLED);
          EXPECT_TRUE(fate.losses < 2 || (group.inputs_size() == 1 && worker->groups.size() == 1));
        }
      }
    }
  }

  // Its counts are kept as inputs move, so a move that forgets them would skew them for good.
  void CheckCensus() {
    Depth expected;
    for (const auto& [name, fate] : fates_) expected.queued += !fate.status;
    for (const TestWorker* worker : workers_) {
      for (const auto& [id, group] : worker->groups) {
        if (!worker->connected || !started_.contains(id)) continue;
        for (const RunnerInput& input : group.inputs())
          expected.running += !fates_.at(input.name()).status;
      }
    }
    expected.queued -= expected.running;
    Census census = farm_.queue().TakeCensus();
    Depth of_owners;
    for (const auto& [owner, depth] : census.owners) {
      of_owners = {of_owners.queued + depth.queued, of_owners.running + depth.running};
    }
    for (const Depth& depth : {census.families["llvm"], of_owners}) {
      EXPECT_EQ(depth.queued, expected.queued);
      EXPECT_EQ(depth.running, expected.running);
    }
  }

  Random random_;
  TestFarm farm_{{.queue_timeout_s = 1e6}};
  std::vector<TestWorker*> workers_;
  std::map<std::string, Fate> fates_;  // By the input's name.
  std::set<uint64_t> started_;
  std::map<uint64_t, std::pair<const TestWorker*, int>> holders_;  // With each group's size.
};

TEST(History, EveryInputMeetsTheFateThatTheModelGivesIt) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  const char* const count = std::getenv("KDYNO_HISTORIES");
  for (int seed = 0; seed < (count ? std::stoi(count) : 20) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    History history(seed);
    for (int step = 0; step < 400 && !HasFailure(); ++step) history.Step();
    history.Conclude();
  }
}

}  // namespace
}  // namespace kdyno
