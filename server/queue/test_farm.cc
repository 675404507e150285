#include "server/queue/test_farm.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/digest.h"
#include "core/base/status_matchers.h"
#include "core/base/version.h"
#include "core/runner/result.h"

namespace kdyno {
namespace {

constexpr std::string_view kKernel = "a kernel";

}  // namespace

v1::WorkerInfo TestWorkerInfo(const std::string& name, int slots, const std::string& device_model) {
  v1::WorkerInfo info;
  info.set_name(name);
  info.set_target("llvm -mtriple=x86_64-linux-gnu -num-cores=" + std::to_string(slots));
  info.set_device_model(device_model);
  info.set_memory_bytes(1 << 20);
  info.set_slots(slots);
  return info;
}

v1::RunRequest TestRequest(int count) {
  v1::RunRequest request;
  for (int i = 0; i < count; ++i) {
    RunnerInput& input = *request.add_inputs();
    input.set_name(std::to_string(i));
    input.mutable_kernel()->set_artifact(DigestOf(kKernel));
  }
  return request;
}

RunnerResult TestResult(const RunnerInput& input, double device_seconds) {
  RunnerResult result;
  result.set_status(v1::STATUS_OK);
  result.set_time_s(1e-3);
  result.add_samples_s(1e-3);
  result.set_output(input.name());
  result.set_device_seconds(device_seconds);
  return result;
}

Ids IdsOf(const std::vector<std::string>& ids) { return {ids.begin(), ids.end()}; }

TestWorker::TestWorker(Queue& queue) : queue_(queue), id_(queue.Connect(*this).value()) {}

absl::Status TestWorker::Say(const v1::WorkRequest& message) {
  return queue_.Receive(id_, message);
}

std::vector<int> TestWorker::GroupSizes() const {
  std::vector<int> sizes;
  sizes.reserve(groups.size());
  for (const auto& [id, group] : groups) sizes.push_back(group.inputs_size());
  return sizes;
}

void TestWorker::Start(uint64_t group) {
  v1::WorkRequest message;
  message.mutable_started()->set_group_id(group);
  EXPECT_OK(Say(message));
}

void TestWorker::Finish(uint64_t group, double device_seconds) {
  std::vector<RunnerResult> results;
  for (const RunnerInput& input : groups.at(group).inputs()) {
    results.push_back(TestResult(input, device_seconds));
  }
  for (const int index : cancelled[group])
    results.at(index) = FailedResult(v1::STATUS_CANCELLED, "");
  Finish(group, results);
}

void TestWorker::Finish(uint64_t group, const std::vector<RunnerResult>& results) {
  groups.erase(group);
  v1::WorkRequest message;
  message.mutable_finished()->set_group_id(group);
  message.mutable_finished()->mutable_results()->Assign(results.begin(), results.end());
  EXPECT_OK(Say(message));
}

void TestWorker::FinishAll() {
  while (!groups.empty()) Finish(oldest());
}

void TestWorker::Return(uint64_t group, const std::string& failure) {
  groups.erase(group);
  v1::WorkRequest message;
  message.mutable_returned()->set_group_id(group);
  message.mutable_returned()->set_failure(failure);
  EXPECT_OK(Say(message));
}

void TestWorker::Leave() {
  connected = false;
  queue_.Disconnect(id_, "it left");
}

void TestWorker::Send(v1::WorkResponse message) {
  EXPECT_TRUE(connected);
  if (message.has_welcome()) name = message.welcome().name();
  if (message.has_heartbeat()) ++heartbeats;
  if (message.has_group()) groups.emplace(message.group().id(), message.group());
  if (message.has_recall()) recalled.insert(message.recall().group_id());
  for (const int index : message.cancel().indices()) {
    cancelled[message.cancel().group_id()].push_back(index);
  }
}

TestFarm::TestFarm(Queue::Options options)
    : options_(std::move(options)), folder_(TempFolder::Create().value()) {
  options_.now = [this] { return now_; };
  Open();
  ArtifactStore::Writer writer(*artifacts_);
  EXPECT_OK(writer.Append(kKernel));
  EXPECT_OK(writer.End());
  EXPECT_OK(writer.Commit());
}

void TestFarm::Open() {
  artifacts_ = ArtifactStore::Open(folder_.path()).value();
  queue_ = Queue::Open(JobStore::Open(folder_.path()).value(), *artifacts_, options_).value();
}

TestWorker& TestFarm::Connect() { return workers_.emplace_back(*queue_); }

TestWorker& TestFarm::Join(const v1::WorkerInfo& info) {
  TestWorker& worker = Connect();
  v1::WorkRequest message;
  message.mutable_hello()->set_protocol(kWorkerProtocol);
  *message.mutable_hello()->mutable_worker() = info;
  EXPECT_OK(worker.Say(message));
  return worker;
}

std::string TestFarm::Run(const v1::RunRequest& request) {
  return queue_->Run(request).value().batch_id();
}

absl::StatusOr<v1::RunResponse> TestFarm::RunAs(const std::string& user, v1::RunRequest request) {
  request.add_artifacts()->set_data(kKernel);
  return queue_->Run(request, {.user = user, .is_admin = false});
}

FutureList TestFarm::Poll(const std::string& id) { return queue_->Poll(IdsOf({id})).value(); }

std::map<std::string, int> TestFarm::Count(const std::string& id) {
  std::map<std::string, int> counts;
  for (const v1::RunnerFuture& future : Poll(id)) {
    const char* const unfinished = future.state() == v1::STATE_RUNNING ? "running" : "queued";
    ++counts[future.state() == v1::STATE_DONE ? StatusName(future.result().status()) : unfinished];
  }
  return counts;
}

void TestFarm::Pass(double seconds) {
  v1::WorkRequest heartbeat;
  heartbeat.mutable_heartbeat();
  for (const TimePoint end = After(now_, seconds); now_ < end;) {
    now_ = std::min(end, After(now_, 1));
    for (TestWorker& worker : workers_) {
      if (worker.connected && !worker.silent) EXPECT_OK(worker.Say(heartbeat));
    }
    queue_->Tick();
  }
}

void TestFarm::Restart() {
  TempFolder copy = TempFolder::Create().value();
  std::filesystem::copy(folder_.path(), copy.path());
  queue_.reset();
  artifacts_.reset();
  folder_ = std::move(copy);
  Open();
}

}  // namespace kdyno
