#include "server/store/tuning_store.h"

#include "absl/strings/str_split.h"
#include "core/base/digest.h"
#include "core/base/status_macros.h"
#include "google/protobuf/util/time_util.h"
#include "server/store/tuning_schema.h"

namespace kdyno {
namespace {

absl::StatusOr<std::optional<StoredTuning>> First(absl::StatusOr<std::vector<StoredTuning>> jobs) {
  if (!jobs.ok()) return jobs.status();
  if (jobs->empty()) return std::nullopt;
  return std::move(jobs->front());
}

}  // namespace

WorkloadKey WorkloadKey::Of(const v1::Workload& canonical) {
  std::pair<std::string, std::string> parts =
      absl::StrSplit(canonical.spelling(), absl::MaxSplits(':', 1));
  if (!canonical.definition().empty()) parts.first = DigestOf(canonical.definition());
  return {std::move(parts.first), std::move(parts.second)};
}

absl::StatusOr<std::unique_ptr<TuningStore>> TuningStore::Open(
    const std::filesystem::path& data_folder) {
  KDYNO_ASSIGN_OR_RETURN(auto database, Database::Open(data_folder / "tuning.db", kTuningSchema));
  return std::unique_ptr<TuningStore>(new TuningStore(std::move(database)));
}

absl::Status TuningStore::Save(const StoredTuning& job, std::span<const v1::Record> records,
                               int64_t recalled_through) {
  const MutexLock lock(mutex_);
  return database_->Transact([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) -> absl::Status {
    for (const v1::Record& record : records) {
      KDYNO_RETURN_IF_ERROR(
          Add(record, {job.tuning.id(), recalled_through, job.tuning.owner()}).status());
    }
    return database_->Execute(
        "INSERT INTO tunings (id, request_id, request_digest, pinned, done, tuning, owner) "
        "VALUES (?1, nullif(?2, ''), ?3, ?4, ?5, ?6, ?7) "
        "ON CONFLICT (id) DO UPDATE SET pinned = ?4, done = ?5, tuning = ?6",
        {job.tuning.id(), job.request_id, job.request_digest, int64_t{job.pinned},
         int64_t{IsDone(job.tuning)}, Blob{job.tuning.SerializeAsString()}, job.tuning.owner()});
  });
}

absl::StatusOr<std::optional<StoredTuning>> TuningStore::Find(std::string_view id) {
  return First(QueryTunings("SELECT * FROM tunings WHERE id = ?", {id}));
}

absl::StatusOr<std::optional<StoredTuning>> TuningStore::FindRequest(std::string_view owner,
                                                                     std::string_view request_id) {
  return First(QueryTunings("SELECT * FROM tunings WHERE owner = ? AND request_id = ?",
                            {owner, request_id}));
}

absl::StatusOr<std::vector<StoredTuning>> TuningStore::List(int limit, Owner owner) {
  if (!owner) return QueryTunings("SELECT * FROM tunings ORDER BY serial DESC LIMIT ?", {limit});
  return QueryTunings("SELECT * FROM tunings WHERE owner = ? ORDER BY serial DESC LIMIT ?",
                      {*owner, limit});
}

absl::StatusOr<std::vector<StoredTuning>> TuningStore::ListUnfinished(int limit, Owner owner) {
  return QueryTunings(
      "SELECT * FROM tunings WHERE NOT done AND owner = coalesce(?, owner) ORDER BY serial DESC "
      "LIMIT ?",
      {owner ? Database::Value(*owner) : nullptr, limit});
}

absl::StatusOr<std::vector<StoredTuning>> TuningStore::QueryTunings(const char* sql,
                                                                    Database::Values values) {
  const MutexLock lock(mutex_);
  Database& database = *database_;
  std::vector<StoredTuning> jobs;
  KDYNO_RETURN_IF_ERROR(database.Query(sql, values, [&](const Row& row) {
    jobs.push_back({.pinned = row.Int(5) != 0,
                    .request_id = std::string(row.Bytes(3)),
                    .request_digest = std::string(row.Bytes(4))});
    return jobs.back().tuning.ParseFromString(row.Bytes(7))
               ? absl::OkStatus()
               : database.Damaged("a tuning job does not parse");
  }));
  return jobs;
}

absl::StatusOr<int64_t> TuningStore::AddRecords(std::span<const std::string> serialized,
                                                const RecordSource& source) {
  const MutexLock lock(mutex_);
  int64_t added = 0;
  KDYNO_RETURN_IF_ERROR(
      database_->Transact([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) -> absl::Status {
        v1::Record record;
        for (const std::string& bytes : serialized) {
          KDYNO_RET_CHECK(record.ParseFromString(bytes));
          KDYNO_ASSIGN_OR_RETURN(const bool is_new, Add(record, source));
          added += is_new;
        }
        return absl::OkStatus();
      }));
  return added;
}

absl::StatusOr<bool> TuningStore::Add(const v1::Record& record, const RecordSource& source) {
  const WorkloadKey key = WorkloadKey::Of(record.workload());
  const int64_t time_us =
      google::protobuf::util::TimeUtil::TimestampToMicroseconds(record.create_time());
  KDYNO_ASSIGN_OR_RETURN(
      const int64_t series,
      database_->QueryInt(
          "INSERT INTO series VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7) "
          "ON CONFLICT DO UPDATE SET last_time_us = max(last_time_us, ?6) RETURNING serial",
          {key.op, key.fields, record.target(), record.device_model(), int64_t{record.cold()},
           time_us, source.owner}));
  const std::string bytes = record.SerializeAsString();
  const absl::StatusOr<int64_t> serial = database_->QueryInt(
      "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT DO NOTHING RETURNING serial",
      {series, record.program(), int64_t{record.status()}, record.time_s(), record.final_rounds(),
       time_us, source.id, source.recalled_through, DigestOf(bytes), Blob{bytes}});
  if (!absl::IsNotFound(serial.status())) KDYNO_RETURN_IF_ERROR(serial.status());
  return serial.ok();
}

absl::StatusOr<std::vector<Series>> TuningStore::ListSeries(std::string_view owner,
                                                            std::string_view op) {
  constexpr const char* kAll =
      "SELECT * FROM series WHERE owner = ? AND ? = '' ORDER BY last_time_us DESC";
  constexpr const char* kOfOp =
      "SELECT * FROM series WHERE owner = ? AND op = ? ORDER BY last_time_us DESC";
  const MutexLock lock(mutex_);
  std::vector<Series> series;
  KDYNO_RETURN_IF_ERROR(
      database_->Query(op.empty() ? kAll : kOfOp, {owner, op}, [&](const Row& row) {
        series.push_back({.serial = row.Int64(0),
                          .workload = {std::string(row.Bytes(1)), std::string(row.Bytes(2))},
                          .target = std::string(row.Bytes(3)),
                          .device_model = std::string(row.Bytes(4)),
                          .cold = row.Int(5) != 0});
        return absl::OkStatus();
      }));
  return series;
}

absl::StatusOr<std::vector<RecordSummary>> TuningStore::Summarize(const Series& series) {
  const MutexLock lock(mutex_);
  std::vector<RecordSummary> summaries;
  KDYNO_RETURN_IF_ERROR(database_->Query(
      "SELECT serial, program, status, time_s, final_rounds, create_time_us, source, "
      "recalled_through FROM records WHERE series = ? ORDER BY serial",
      {series.serial}, [&](const Row& row) {
        summaries.push_back({.serial = row.Int64(0),
                             .program = std::string(row.Bytes(1)),
                             .status = static_cast<v1::Status>(row.Int(2)),
                             .time_s = row.Double(3),
                             .is_final = row.Int(4) > 0,
                             .create_time_us = row.Int64(5),
                             .source = {std::string(row.Bytes(6)), row.Int64(7)}});
        return absl::OkStatus();
      }));
  return summaries;
}

absl::StatusOr<v1::Record> TuningStore::ReadRecord(int64_t serial) {
  const MutexLock lock(mutex_);
  v1::Record record;
  bool sound = false;
  KDYNO_RETURN_IF_ERROR(database_->Query(
      "SELECT digest, record FROM records WHERE serial = ?", {serial}, [&](const Row& row) {
        sound = DigestOf(row.Bytes(1)) == row.Bytes(0) && record.ParseFromString(row.Bytes(1));
        return absl::OkStatus();
      }));
  if (!sound) return database_->Damaged("a record is missing or has changed");
  return record;
}

absl::StatusOr<int64_t> TuningStore::LastRecord() {
  const MutexLock lock(mutex_);
  return database_->QueryInt("SELECT coalesce(max(serial), 0) FROM records");
}

}  // namespace kdyno
