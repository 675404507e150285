#include "server/tuning/record_import.h"

#include <cmath>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/digest.h"
#include "core/base/require.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/codegen/machine.h"
#include "core/runner/op_arguments.h"
#include "core/runner/result.h"
#include "core/schedule/schedule.h"
#include "core/schedule/stored/stored_trace.h"
#include "google/protobuf/util/time_util.h"
#include "server/queue/ids.h"
#include "server/tuning/placement.h"

namespace kdyno {
namespace {

constexpr int kVersion = 1;
// They wait in memory for the last one.
constexpr size_t kMaxBytes = size_t{1} << 30;

absl::Status CheckMeasurement(const v1::Record& record) {
  KDYNO_RETURN_IF_ERROR(Require(!record.device_model().empty(), "it has no device model"));
  KDYNO_RETURN_IF_ERROR(Require(IsDigest(record.program()), "its program is not a SHA-256"));
  KDYNO_RETURN_IF_ERROR(
      Require(record.status() >= v1::STATUS_OK && record.status() <= v1::STATUS_BAD_WRITE,
              "its status, ", StatusName(record.status()), ", says nothing about a schedule"));
  const bool ok = record.status() == v1::STATUS_OK;
  KDYNO_RETURN_IF_ERROR(
      Require(std::isfinite(record.time_s()) && (ok ? record.time_s() > 0 : record.time_s() >= 0),
              "its time is ", record.time_s(), " s"));
  KDYNO_RETURN_IF_ERROR(Require(std::isfinite(record.gflops()) && record.gflops() >= 0,
                                "its gflops are ", record.gflops()));
  KDYNO_RETURN_IF_ERROR(Require(record.final_rounds() >= 0, "its final rounds are negative"));
  KDYNO_RETURN_IF_ERROR(
      Require(google::protobuf::util::TimeUtil::IsTimestampValid(record.create_time()),
              "its time of creation is out of range"));
  return Require(!ok || record.checked() || record.device_model().starts_with(kRunnerModelPrefix),
                 "it is ok but was not checked, which no worker reports");
}

absl::Status CheckTrace(const v1::Record& record, const Computation& computation) {
  KDYNO_RETURN_IF_ERROR(Require(record.has_trace(), "there is none"));
  KDYNO_ASSIGN_OR_RETURN(const Trace trace, FromMessage(record.trace()));
  KDYNO_ASSIGN_OR_RETURN(const Schedule schedule, Schedule::Replay(computation, trace));
  // A trace that does not lower is rightly recorded as a build error.
  return record.status() == v1::STATUS_OK ? schedule.Lower().status() : absl::OkStatus();
}

}  // namespace

absl::Status RecordImport::Add(v1::Record record) {
  if (const absl::Status status = Canonicalize(record); !status.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("record ", serialized_.size() + 1, ": ", status.message()));
  }
  bytes_ += serialized_.emplace_back(record.SerializeAsString()).size();
  return Require(bytes_ <= kMaxBytes, "record ", serialized_.size(), ": an import has up to ",
                 FormatBytes(kMaxBytes), " of records: split it");
}

absl::Status RecordImport::Canonicalize(v1::Record& record) {
  KDYNO_RETURN_IF_ERROR(Require(record.version() <= kVersion, "it has version ", record.version(),
                                ", and this kdyno reads ", kVersion, ": upgrade kdyno"));
  KDYNO_RETURN_IF_ERROR(Require(record.version() == kVersion, "it has no version"));
  record.DiscardUnknownFields();

  v1::Workload& workload = *record.mutable_workload();
  if (!last_workload_ || last_workload_->spelling != workload.spelling() ||
      last_workload_->definition != workload.definition()) {
    KDYNO_ASSIGN_OR_RETURN(last_workload_, WorkloadOf(workload));
  }
  workload.set_spelling(last_workload_->spelling);
  workload.set_definition(last_workload_->definition);

  KDYNO_RETURN_IF_ERROR(Require(!record.target().empty(), "it has no target"));
  KDYNO_ASSIGN_OR_RETURN(const Target target, Target::Parse(record.target()));
  KDYNO_RETURN_IF_ERROR(Machine::Of(target).status());
  record.set_target(target.ToJson());

  KDYNO_RETURN_IF_ERROR(CheckMeasurement(record));
  return WithContext(CheckTrace(record, last_workload_->computation), "its trace");
}

absl::StatusOr<v1::ImportRecordsResponse> RecordImport::Commit(TuningStore& store,
                                                               const std::string& owner) const {
  KDYNO_ASSIGN_OR_RETURN(const int64_t added,
                         store.AddRecords(serialized_, {.id = "i" + NewBatchId(), .owner = owner}));
  v1::ImportRecordsResponse response;
  response.set_added(added);
  response.set_skipped(std::ssize(serialized_) - added);
  return response;
}

}  // namespace kdyno
