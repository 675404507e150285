#include "server/store/tuning_store.h"

#include <string>
#include <vector>

#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "server/store/full_disk.h"

namespace kdyno {
namespace {

StoredTuning Job(const std::string& id, v1::TuningState state = v1::TUNING_STATE_RUNNING) {
  StoredTuning job;
  job.tuning.set_id(id);
  job.tuning.set_state(state);
  return job;
}

v1::Record Record(const std::string& message) {
  v1::Record record;
  record.mutable_workload()->set_spelling("matmul:m=1");
  record.set_message(message);
  return record;
}

std::string IdsOf(const absl::StatusOr<std::vector<StoredTuning>>& jobs) {
  std::string ids;
  for (const StoredTuning& job : jobs.value()) ids += job.tuning.id();
  return ids;
}

class TuningStoreTest : public testing::Test {
 protected:
  // Reopens it with the first byte of `text` changed.
  void Damage(const std::string& text, char byte) {
    store_.reset();
    std::string file = ReadFile(path_).value();
    file.at(file.find(text)) = byte;
    ASSERT_OK(WriteFile(path_, file));
    store_ = TuningStore::Open(folder_.path()).value();
  }

  const TempFolder folder_ = TempFolder::Create().value();
  const std::filesystem::path path_ = folder_.path() / "tuning.db";
  std::unique_ptr<TuningStore> store_ = TuningStore::Open(folder_.path()).value();
};

TEST_F(TuningStoreTest, ACrashKeepsAJobWithItsRecords) {
  StoredTuning job = Job("a");
  job.request_id = "request";
  ASSERT_OK(store_->Save(job));
  job.pinned = true;
  job.tuning.mutable_progress()->set_elapsed_s(2);
  ASSERT_OK(store_->Save(job, std::vector{Record("x"), Record("y")}, /*recalled_through=*/7));

  const TempFolder copy = TempFolder::Create().value();
  std::filesystem::copy(folder_.path(), copy.path());
  ASSERT_OK_AND_ASSIGN(const auto store, TuningStore::Open(copy.path()));
  const StoredTuning found = store->FindRequest("", "request").value().value();
  EXPECT_TRUE(found.pinned);
  EXPECT_EQ(found.tuning.progress().elapsed_s(), 2);
  const auto records = store->Summarize(store->ListSeries("", "matmul").value().at(0)).value();
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[1].source.id, "a");
  EXPECT_EQ(records[1].source.recalled_through, 7);
  EXPECT_EQ(store->ReadRecord(records[1].serial)->message(), "y");
}

TEST_F(TuningStoreTest, ListsNewestFirst) {
  for (const char* id : {"a", "b", "c"}) ASSERT_OK(store_->Save(Job(id)));
  ASSERT_OK(store_->Save(Job("b", v1::TUNING_STATE_FAILED)));
  EXPECT_EQ(IdsOf(store_->List(2)), "cb");
  EXPECT_EQ(IdsOf(store_->ListUnfinished(9)), "ca");
  EXPECT_FALSE(store_->FindRequest("", "").value().has_value());
}

TEST_F(TuningStoreTest, AFullDiskStoresNeitherRecordsNorProgress) {
  const std::vector<std::string> imported = {Record("y").SerializeAsString()};
  const bool stored = [&] {
    const FullDisk full;
    return store_->Save(Job("a"), std::vector{Record("x")}).ok() ||
           store_->AddRecords(imported, {}).ok();
  }();
  EXPECT_FALSE(stored);
  EXPECT_EQ(IdsOf(store_->List(9)), "");
  EXPECT_EQ(store_->LastRecord().value(), 0);
  EXPECT_EQ(store_->AddRecords(imported, {}).value(), 1);
}

TEST_F(TuningStoreTest, ReportsARecordThatHasChanged) {
  ASSERT_OK(store_->Save(Job("a"), std::vector{Record("needle")}));
  Damage("needle", 'N');
  EXPECT_THAT(store_->ReadRecord(1), FailsWith("tuning.db is damaged"));
}

TEST_F(TuningStoreTest, ReportsAJobThatDoesNotParse) {
  ASSERT_OK(store_->Save(Job("needle")));
  Damage("\x06needle\x18", 100);  // A length that runs past the end.
  EXPECT_THAT(store_->Find("needle"), FailsWith("tuning.db is damaged"));
}

TEST_F(TuningStoreTest, RefusesANewerFormat) {
  store_.reset();
  std::string file = ReadFile(path_).value();
  file.at(63) = 3;  // The last byte of user_version.
  ASSERT_OK(WriteFile(path_, file));
  EXPECT_THAT(TuningStore::Open(folder_.path()), FailsWith("format version 3"));
}

}  // namespace
}  // namespace kdyno
