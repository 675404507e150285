#include "server/tuning/records.h"

#include <functional>
#include <string>
#include <vector>

#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/op/workload.h"
#include "server/tuning/record_import.h"
#include "server/tuning/test_records.h"

namespace kdyno {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Change = std::function<void(v1::Record&)>;

// The tests know each record by its time.
std::vector<double> TimesOf(const std::vector<v1::Record>& records) {
  std::vector<double> times;
  times.reserve(records.size());
  for (const v1::Record& record : records) times.push_back(record.time_s());
  return times;
}

v1::Record Changed(double time_s, const Change& change) {
  v1::Record record = TestRecord(std::to_string(time_s), time_s);
  record.mutable_create_time()->set_seconds(static_cast<int64_t>(time_s));
  change(record);
  return record;
}

v1::Record Plain(double time_s) {
  return Changed(time_s, [](v1::Record&) {});
}

v1::Record On(const std::string& model, double time_s) {
  return Changed(time_s, [&](v1::Record& record) { record.set_device_model(model); });
}

v1::Record For(const std::string& target, double time_s) {
  return Changed(time_s, [&](v1::Record& record) { record.set_target(target); });
}

v1::Record Of(const std::string& spelling, double time_s, const std::string& definition = "") {
  return Changed(time_s, [&](v1::Record& record) {
    record.mutable_workload()->set_spelling(spelling);
    record.mutable_workload()->set_definition(definition);
  });
}

class RecordsTest : public testing::Test {
 protected:
  RecordsTest() { request_.mutable_workload()->set_spelling(kTestWorkload); }

  absl::StatusOr<v1::ImportRecordsResponse> Import(const std::vector<v1::Record>& records) {
    RecordImport checked;
    for (const v1::Record& record : records) KDYNO_RETURN_IF_ERROR(checked.Add(record));
    return checked.Commit(*store_);
  }

  std::vector<v1::Record> Export(const v1::ExportRecordsRequest& request = {}) {
    std::vector<v1::Record> records;
    EXPECT_OK(ExportRecords(*store_, "", request, [&](const v1::ExportRecordsResponse& part) {
      records.insert(records.end(), part.records().begin(), part.records().end());
      return absl::OkStatus();
    }));
    return records;
  }

  // Its time, or 0.
  double Best(const std::string& target = "", const std::vector<std::string>& connected = {}) {
    request_.mutable_placement()->set_target(target);
    const auto best = GetBest(*store_, "", request_, connected);
    EXPECT_TRUE(best.ok() || absl::IsNotFound(best.status())) << best.status();
    return best.ok() ? best->record().time_s() : 0;
  }

  const TempFolder folder_ = TempFolder::Create().value();
  const std::unique_ptr<TuningStore> store_ = TuningStore::Open(folder_.path()).value();
  v1::GetBestRequest request_;
};

TEST_F(RecordsTest, TheBestIsForTheSameProcessorThreadsAndCaches) {
  ASSERT_OK(
      Import({Plain(5), For("llvm -mcpu=haswell -num-cores=2", 3),
              For("llvm -mcpu=skylake-avx512", 4), For("llvm -mcpu=haswell -vector-width=128", 1),
              Changed(2, [](v1::Record& record) { record.set_cold(true); })}));
  EXPECT_EQ(Best("llvm"), 4);
  EXPECT_EQ(Best("llvm -mcpu=haswell"), 5);
  EXPECT_EQ(Best("llvm -num-cores=2"), 3);
  EXPECT_EQ(Best("llvm -vector-width=128"), 1);
  for (const char* other : {"llvm -mcpu=znver4", "llvm -mattr=+sse4.2", "llvm -num-cores=3",
                            "llvm -mtriple=aarch64-linux-gnu", "cuda"}) {
    EXPECT_EQ(Best(other), 0) << other;
  }
  request_.set_cold(true);
  EXPECT_EQ(Best(), 2);
}

TEST_F(RecordsTest, ABareTargetMeansAConnectedModelOrElseTheLast) {
  ASSERT_OK(Import({On("last", 2), On("first", 1), On("runner:mine", 3)}));
  EXPECT_EQ(Best(), 2);
  EXPECT_EQ(Best("", {"other", "first"}), 1);
  request_.mutable_placement()->set_device_model("runner:mine");
  EXPECT_EQ(Best(), 3);
}

TEST_F(RecordsTest, AProgramThatWasWrongOnAnyWorkerIsNeverBest) {
  const auto wrong = [](const std::string& model) {
    v1::Record record = On(model, 1);
    record.set_status(v1::STATUS_WRONG_RESULT);
    return record;
  };
  ASSERT_OK(Import({Plain(1), Plain(2), wrong("runner:mine")}));
  EXPECT_EQ(Best(), 1);
  ASSERT_OK(Import({wrong("other")}));
  EXPECT_EQ(Best(), 2);
  EXPECT_EQ(GetBest(*store_, "", request_, {})->trials(), 2);
  EXPECT_THAT(GetBest(*store_, "", request_, std::vector<std::string>{"other"}),
              FailsWith("has failed"));
}

TEST_F(RecordsTest, NotFindingTellsWhatThereIs) {
  ASSERT_OK(Import({Of("matmul:m=4,n=8,k=8", 1)}));
  EXPECT_THAT(GetBest(*store_, "", request_, {}), FailsWith("its op was tuned with m=4,n=8,k=8"));
  ASSERT_OK(Import({For("llvm -mcpu=haswell -num-cores=2", 1)}));
  EXPECT_THAT(GetBest(*store_, "", request_, {}),
              FailsWith("'model' with llvm -mcpu=haswell -num-cores=2"));
}

TEST_F(RecordsTest, AUsersOpGoesByItsDefinition) {
  const std::string text = *NotationOf(*ParseWorkload(kTestWorkload));
  ASSERT_OK(Import(
      {Of("theirs", 1, text), Of("mine", 2, *NotationOf(*ParseWorkload("softmax:m=2,n=2")))}));
  request_.mutable_workload()->set_spelling("mine");
  request_.mutable_workload()->set_definition(text);
  ASSERT_OK_AND_ASSIGN(const v1::GetBestResponse best, GetBest(*store_, "", request_, {}));
  EXPECT_EQ(best.record().time_s(), 1);
  EXPECT_EQ(best.record().workload().spelling(), "mine");
}

TEST_F(RecordsTest, AJobRecallsItsWorkloadAndTheBestOfLikeShapes) {
  ASSERT_OK(Import({Plain(1), Of("matmul:m=4,n=8,k=8", 2), Of("matmul:m=4,n=8,k=8", 3),
                    Of("softmax:m=2,n=2", 4), On("other", 5), For("llvm -mcpu=znver4", 6)}));
  StoredTuning job;
  job.tuning.set_id("t");
  v1::TuneSpec& spec = *job.tuning.mutable_spec();
  spec.mutable_placement()->set_target(Plain(1).target());
  spec.mutable_placement()->set_device_model("model");
  ASSERT_OK(store_->Save(job, std::vector{Plain(7)}));
  const auto recall = [&] {
    return TimesOf(*RecallRecords(*store_, job.tuning, request_.workload()));
  };
  EXPECT_THAT(recall(), UnorderedElementsAre(1, 2, 7));
  spec.set_ignore_records(true);
  EXPECT_THAT(recall(), ElementsAre(7));
}

TEST_F(RecordsTest, AJobRecallsWhatWasWrongAnywhereButNotWhatMetALimit) {
  const auto wrong = [](v1::Record& record) {
    record.set_status(v1::STATUS_WRONG_RESULT);
    record.set_device_model("other");
    record.set_cold(true);
  };
  const auto late = [](v1::Record& record) { record.set_status(v1::STATUS_TIMEOUT); };
  ASSERT_OK(Import({Changed(1, wrong), Changed(2, late)}));
  v1::Tuning job;
  job.mutable_spec()->mutable_placement()->set_target(Plain(1).target());
  job.mutable_spec()->mutable_placement()->set_device_model("model");
  for (const bool ignores : {false, true}) {
    job.mutable_spec()->set_ignore_records(ignores);
    ASSERT_OK_AND_ASSIGN(const auto records, RecallRecords(*store_, job, request_.workload()));
    ASSERT_THAT(TimesOf(records), ElementsAre(1));
    EXPECT_FALSE(records[0].cold());
  }
}

TEST_F(RecordsTest, AnExportIsInOrderAndImportsAsNothingNew) {
  ASSERT_OK(Import({Plain(3), Of("softmax:m=2,n=2", 1), For("llvm -mcpu=znver4 -num-cores=2", 2)}));
  EXPECT_THAT(TimesOf(Export()), ElementsAre(3, 1, 2));
  std::vector<v1::Record> again = Export();
  again.push_back(Of("matmul:k=8,n=8,m=8", 3));  // The first, in another spelling.
  again.push_back(Plain(4));
  ASSERT_OK_AND_ASSIGN(const v1::ImportRecordsResponse counts, Import(again));
  EXPECT_EQ(std::pair(counts.added(), counts.skipped()), std::pair(1L, 4L));

  v1::ExportRecordsRequest request;
  *request.mutable_workload() = request_.workload();
  EXPECT_THAT(TimesOf(Export(request)), ElementsAre(3, 2, 4));
  request.set_target("llvm -mcpu=znver4");
  EXPECT_THAT(TimesOf(Export(request)), ElementsAre(2));
}

TEST_F(RecordsTest, AnImportWithABadRecordStoresNone) {
  const std::pair<Change, const char*> faults[] = {
      {[](auto& r) { r.set_version(2); }, "upgrade kdyno"},
      {[](auto& r) { r.clear_version(); }, "no version"},
      {[](auto& r) { r.mutable_workload()->set_spelling("matmull"); }, "unknown op"},
      {[](auto& r) { r.clear_target(); }, "no target"},
      {[](auto& r) { r.set_target("llvm -mcpu=hasswell"); }, "hasswell"},
      {[](auto& r) { r.clear_device_model(); }, "no device model"},
      {[](auto& r) { r.set_program("abc"); }, "SHA-256"},
      {[](auto& r) { r.set_status(v1::STATUS_WORKER_LOST); }, "worker_lost"},
      {[](auto& r) { r.set_time_s(0); }, "its time is 0"},
      {[](auto& r) { r.set_checked(false); }, "not checked"},
      {[](auto& r) { r.mutable_create_time()->set_seconds(INT64_MAX); }, "out of range"},
      {[](auto& r) { r.clear_trace(); }, "its trace"},
      {[](auto& r) { r.mutable_trace()->add_steps()->set_primitive("split"); }, "its trace"},
  };
  for (const auto& [change, message] : faults) {
    const auto outcome = Import({Plain(1), Changed(2, change)});
    EXPECT_THAT(outcome, FailsWith(message));
    EXPECT_THAT(outcome.status().message(), testing::StartsWith("record 2: "));
  }
  EXPECT_THAT(Export(), IsEmpty());
}

}  // namespace
}  // namespace kdyno
