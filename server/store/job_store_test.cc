#include "server/store/job_store.h"

#include <tuple>
#include <vector>

#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/runner/result.h"
#include "server/store/full_disk.h"

namespace kdyno {
namespace {

using testing::ElementsAre;
using testing::Field;

RunnerResult Ended(v1::Status status, double device_seconds) {
  RunnerResult result = FailedResult(status, "");
  result.set_device_seconds(device_seconds);
  return result;
}

class JobStoreTest : public testing::Test {
 protected:
  absl::StatusOr<BatchRecord> Add(const std::string& id, int size,
                                  const std::string& request = "") {
    std::vector<RunnerInput> inputs(size);
    for (int i = 0; i < size; ++i) inputs[i].set_name(id + std::to_string(i));
    return store_->AddBatch({.id = id, .request_id = request}, inputs, {});
  }

  void Reopen() {
    store_.reset();
    store_ = JobStore::Open(folder_.path()).value();
  }

  const TempFolder folder_ = TempFolder::Create().value();
  std::optional<JobStore> store_ = JobStore::Open(folder_.path()).value();
};

TEST_F(JobStoreTest, ResumesWhereItStopped) {
  const int64_t epoch = store_->NextEpoch().value();
  const int64_t batch = Add("a", 3, "request").value().serial;
  ASSERT_OK(store_->Commit({.tallies = {{{batch, 2}, {.attempts = 4, .losses = 3, .group = 9}}},
                            .results = {{{batch, 1}, Ended(v1::STATUS_OK, 1)}},
                            .device_models = {{{batch, "placement"}, "model"}}}));
  Reopen();

  EXPECT_GT(store_->NextEpoch().value(), epoch);
  EXPECT_EQ(store_->FindRequest("", "request").value().value().id, "a");
  EXPECT_THAT(store_->ReadDeviceModels(batch).value(),
              ElementsAre(testing::Pair("placement", "model")));
  std::vector<std::tuple<int, std::string, int, int>> unfinished;
  ASSERT_OK(store_->ForEachUnfinished(batch, [&](const JobStore::Unfinished& job) {
    unfinished.emplace_back(job.position, std::get<0>(job.input_or_like)->name(),
                            job.tally.attempts, job.tally.losses);
    return absl::OkStatus();
  }));
  EXPECT_THAT(unfinished, ElementsAre(std::tuple(0, "a0", 0, 0), std::tuple(2, "a2", 4, 3)));
}

TEST_F(JobStoreTest, KeepsAndCountsOnlyTheFirstResult) {
  const int64_t batch = Add("a", 2).value().serial;
  ASSERT_OK(store_->Commit({.results = {{{batch, 0}, Ended(v1::STATUS_OK, 1)}}}));
  ASSERT_OK(store_->Commit({.results = {{{batch, 0}, Ended(v1::STATUS_CRASH, 2)},
                                        {{batch, 1}, Ended(v1::STATUS_CRASH, 4)}}}));
  EXPECT_EQ(store_->ReadFuture({batch, 0}).value().result.value().status(), v1::STATUS_OK);
  const BatchRecord record = store_->FindBatch("a").value().value();
  EXPECT_EQ(std::tuple(record.ok, record.failed, record.device_seconds), std::tuple(1, 1, 5.0));
}

TEST_F(JobStoreTest, ListsNewestFirst) {
  for (const char* id : {"a", "b", "c"}) ASSERT_OK(Add(id, 1));
  const int64_t c = store_->FindBatch("c").value().value().serial;
  ASSERT_OK(store_->Commit({.results = {{{c, 0}, Ended(v1::STATUS_OK, 0)}}}));
  const auto id = [](const char* value) { return Field(&BatchRecord::id, value); };
  EXPECT_THAT(store_->ListBatches(2).value(), ElementsAre(id("c"), id("b")));
  EXPECT_THAT(store_->ListUnfinishedBatches(9).value(), ElementsAre(id("b"), id("a")));
  EXPECT_FALSE(store_->FindRequest("", "").value().has_value());
}

TEST_F(JobStoreTest, AFullDiskStoresNoPartOfABatch) {
  const auto batch = [&] {
    const FullDisk full;
    return Add("a", 100);
  }();
  EXPECT_FALSE(batch.ok());
  EXPECT_FALSE(store_->FindBatch("a").value().has_value());
  EXPECT_OK(Add("a", 100));
}

TEST_F(JobStoreTest, ReportsAMessageThatDoesNotParse) {
  const int64_t batch = Add("needle", 1).value().serial;
  store_.reset();
  std::string file = ReadFile(folder_.path() / "jobs.db").value();
  file.at(file.find("\x0a\x07needle0") + 1) = 100;  // A length that runs past the end.
  ASSERT_OK(WriteFile(folder_.path() / "jobs.db", file));
  Reopen();
  EXPECT_THAT(store_->ReadInput({batch, 0}), FailsWith("jobs.db is damaged"));
}

}  // namespace
}  // namespace kdyno
