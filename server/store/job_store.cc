#include "server/store/job_store.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "server/store/job_schema.h"

namespace kdyno {
namespace {

int64_t HourOf(absl::Time time) { return absl::ToUnixSeconds(time) / 3600; }

// Takes `SELECT * FROM batches`.
BatchRecord ToBatch(const Row& row) {
  return {.serial = row.Int64(0),
          .id = std::string(row.Bytes(1)),
          .name = std::string(row.Bytes(2)),
          .request_id = std::string(row.Bytes(3)),
          .request_digest = std::string(row.Bytes(4)),
          .create_time = absl::FromUnixMicros(row.Int64(5)),
          .size = row.Int(6),
          .ok = row.Int(7),
          .failed = row.Int(8),
          .device_seconds = row.Double(9),
          .owner = std::string(row.Bytes(10)),
          .internal = row.Int(11) != 0};
}

absl::StatusOr<std::optional<BatchRecord>> First(absl::StatusOr<std::vector<BatchRecord>> batches) {
  if (!batches.ok()) return batches.status();
  if (batches->empty()) return std::nullopt;
  return std::move(batches->front());
}

}  // namespace

absl::StatusOr<JobStore> JobStore::Open(const std::filesystem::path& data_folder) {
  KDYNO_ASSIGN_OR_RETURN(auto database, Database::Open(data_folder / "jobs.db", kJobSchema));
  return JobStore(std::move(database));
}

absl::StatusOr<JobStore> JobStore::OpenToRead(const std::filesystem::path& data_folder) {
  KDYNO_ASSIGN_OR_RETURN(auto database, Database::OpenToRead(data_folder / "jobs.db", kJobSchema));
  return JobStore(std::move(database));
}

absl::StatusOr<int64_t> JobStore::NextEpoch() {
  return database_->QueryInt("UPDATE coordinator SET epoch = epoch + 1 RETURNING epoch");
}

absl::StatusOr<BatchRecord> JobStore::AddBatch(BatchRecord batch,
                                               std::span<const RunnerInput> inputs,
                                               const std::map<int, RunnerResult>& results,
                                               std::span<const int> lanes) {
  batch.size = static_cast<int>(inputs.size());
  KDYNO_RETURN_IF_ERROR(database_->Transact([&]() -> absl::Status {
    KDYNO_ASSIGN_OR_RETURN(
        batch.serial,
        database_->QueryInt(
            "INSERT INTO batches (id, name, request_id, request_digest, create_time_us, size, "
            "owner, internal) VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?, ?) RETURNING serial",
            {batch.id, batch.name, batch.request_id, batch.request_digest,
             absl::ToUnixMicros(batch.create_time), batch.size, batch.owner,
             int64_t{batch.internal}}));
    for (int position = 0; position < batch.size; ++position) {
      const RunnerInput& input = inputs[position];
      KDYNO_RETURN_IF_ERROR(database_->Execute(
          "INSERT INTO futures (batch, position, name, input, lane) VALUES (?, ?, ?, ?, ?)",
          {batch.serial, position, input.name(), Blob{input.SerializeAsString()},
           lanes.empty() ? Database::Value() : lanes[position]}));
    }
    for (const auto& [position, result] : results) {
      KDYNO_RETURN_IF_ERROR(SaveResult({batch.serial, position}, result, batch.create_time));
    }
    return absl::OkStatus();
  }));
  return batch;
}

absl::Status JobStore::RemoveInternalBatches() {
  return database_->Execute("DELETE FROM batches WHERE internal");
}

absl::Status JobStore::Commit(const JobChanges& changes) {
  const absl::Time now = absl::Now();
  return database_->Transact([&]() -> absl::Status {
    for (const auto& [key, tally] : changes.tallies) {
      KDYNO_RETURN_IF_ERROR(
          database_->Execute("UPDATE futures SET attempts = ?, losses = ?, group_id = ? "
                             "WHERE batch = ? AND position = ?",
                             {tally.attempts, tally.losses, tally.group, key.batch, key.position}));
    }
    for (const auto& [key, result] : changes.results) {
      KDYNO_RETURN_IF_ERROR(SaveResult(key, result, now));
    }
    for (const auto& [key, device_model] : changes.device_models) {
      KDYNO_RETURN_IF_ERROR(
          database_->Execute("INSERT INTO device_models VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                             {key.first, Blob{key.second}, device_model}));
    }
    for (const auto& [owner, seconds] : changes.device_seconds) {
      KDYNO_RETURN_IF_ERROR(
          database_->Execute("INSERT INTO usage VALUES (?1, ?2, ?3) "
                             "ON CONFLICT DO UPDATE SET device_seconds = device_seconds + ?3",
                             {owner, HourOf(now), seconds}));
    }
    return absl::OkStatus();
  });
}

absl::Status JobStore::SaveResult(FutureKey key, const RunnerResult& result, absl::Time now) {
  return database_->Execute(
      "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
      {key.batch, key.position, int64_t{result.status()}, result.device_seconds(),
       absl::ToUnixMicros(now), Blob{result.SerializeAsString()}});
}

absl::StatusOr<std::optional<BatchRecord>> JobStore::FindBatch(std::string_view id) {
  return First(QueryBatches("SELECT * FROM batches WHERE id = ?", {id}));
}

absl::StatusOr<std::optional<BatchRecord>> JobStore::FindRequest(std::string_view owner,
                                                                 std::string_view request_id) {
  return First(QueryBatches("SELECT * FROM batches WHERE owner = ? AND request_id = ?",
                            {owner, request_id}));
}

absl::StatusOr<std::vector<BatchRecord>> JobStore::ListBatches(int limit, Owner owner) {
  if (!owner) {
    return QueryBatches("SELECT * FROM batches WHERE NOT internal ORDER BY serial DESC LIMIT ?",
                        {limit});
  }
  return QueryBatches(
      "SELECT * FROM batches WHERE NOT internal AND owner = ? ORDER BY serial DESC LIMIT ?",
      {*owner, limit});
}

absl::StatusOr<std::vector<BatchRecord>> JobStore::ListUnfinishedBatches(int limit, Owner owner) {
  return QueryBatches(
      "SELECT * FROM batches WHERE ok + failed < size AND NOT internal "
      "AND owner = coalesce(?, owner) ORDER BY serial DESC LIMIT ?",
      {owner ? Database::Value(*owner) : nullptr, limit});
}

absl::StatusOr<std::map<absl::Time, double>> JobStore::ReadUsage(std::string_view owner,
                                                                 absl::Time since) {
  std::map<absl::Time, double> usage;
  // Hours to come were stored under a wrong clock.
  KDYNO_RETURN_IF_ERROR(database_->Query(
      "SELECT hour, device_seconds FROM usage WHERE owner = ? AND hour > ? AND hour <= ?",
      {owner, HourOf(since), HourOf(absl::Now())}, [&](const Row& row) {
        usage[absl::FromUnixSeconds(3600 * row.Int64(0))] = row.Double(1);
        return absl::OkStatus();
      }));
  return usage;
}

absl::StatusOr<absl::Time> JobStore::AdvanceTime(absl::Time now, absl::Duration most) {
  KDYNO_ASSIGN_OR_RETURN(
      const int64_t trusted_us,
      database_->QueryInt(
          "UPDATE coordinator SET trusted_time_us = "
          "max(trusted_time_us, min(?, trusted_time_us + ?)) RETURNING trusted_time_us",
          {absl::ToUnixMicros(now), absl::ToInt64Microseconds(most)}));
  const absl::Time trusted = absl::FromUnixMicros(trusted_us);
  KDYNO_RETURN_IF_ERROR(database_->Execute("DELETE FROM usage WHERE hour < ?",
                                           {HourOf(std::min(now, trusted)) - 24}));
  return trusted;
}

absl::StatusOr<bool> JobStore::RemoveOldestBatch(absl::Time before) {
  const absl::StatusOr<int64_t> removed = database_->QueryInt(
      "DELETE FROM batches WHERE serial = (SELECT serial FROM batches WHERE end_time_us < ? "
      "ORDER BY end_time_us LIMIT 1) RETURNING serial",
      {absl::ToUnixMicros(before)});
  if (!absl::IsNotFound(removed.status())) KDYNO_RETURN_IF_ERROR(removed.status());
  return removed.ok();
}

absl::StatusOr<absl::Time> JobStore::OldestUnfinishedTime() {
  absl::Time time = absl::InfiniteFuture();
  KDYNO_RETURN_IF_ERROR(database_->Query(
      "SELECT min(create_time_us) FROM batches WHERE ok + failed < size", {}, [&](const Row& row) {
        if (!row.IsNull(0)) time = absl::FromUnixMicros(row.Int64(0));
        return absl::OkStatus();
      }));
  return time;
}

absl::StatusOr<RunnerInput> JobStore::ReadInput(FutureKey key) {
  RunnerInput input;
  KDYNO_RETURN_IF_ERROR(QueryFuture("SELECT input FROM futures WHERE batch = ? AND position = ?",
                                    key,
                                    [&](const Row& row) { return Parse(row.Bytes(0), input); }));
  return input;
}

absl::StatusOr<FutureRecord> JobStore::ReadFuture(FutureKey key) {
  FutureRecord future;
  KDYNO_RETURN_IF_ERROR(QueryFuture(
      "SELECT name, result FROM futures LEFT JOIN results USING (batch, position) "
      "WHERE batch = ? AND position = ?",
      key, [&](const Row& row) {
        future.name = row.Bytes(0);
        return row.IsNull(1) ? absl::OkStatus() : Parse(row.Bytes(1), future.result.emplace());
      }));
  return future;
}

absl::StatusOr<absl::Time> JobStore::ReadEndTime(FutureKey key) {
  absl::Time time;
  KDYNO_RETURN_IF_ERROR(QueryFuture(
      "SELECT end_time_us FROM results WHERE batch = ? AND position = ?", key, [&](const Row& row) {
        time = absl::FromUnixMicros(row.Int64(0));
        return absl::OkStatus();
      }));
  return time;
}

absl::Status JobStore::ForEachNewResult(int64_t batch, int64_t& mark,
                                        absl::FunctionRef<void(int, const RunnerResult&)> visit) {
  RunnerResult result;
  // A new row's id is above all others. The plus keeps SQLite from searching other batches by it.
  return database_->Query(
      "SELECT rowid, position, result FROM results WHERE batch = ? AND +rowid > ?", {batch, mark},
      [&](const Row& row) -> absl::Status {
        KDYNO_RETURN_IF_ERROR(Parse(row.Bytes(2), result));
        mark = std::max(mark, row.Int64(0));
        visit(row.Int(1), result);
        return absl::OkStatus();
      });
}

absl::Status JobStore::ForEachUnfinished(int64_t batch,
                                         absl::FunctionRef<absl::Status(const Unfinished&)> visit) {
  RunnerInput input;
  std::map<int, int> firsts;  // By lane.
  return database_->Query(
      "SELECT position, lane, attempts, losses, group_id, input "
      "FROM futures LEFT JOIN results USING (batch, position) "
      "WHERE batch = ? AND status IS NULL ORDER BY position",
      {batch}, [&](const Row& row) -> absl::Status {
        const int position = row.Int(0);
        const Tally tally = {row.Int(2), row.Int(3), row.Int64(4)};
        const int first =
            row.IsNull(1) ? position : firsts.try_emplace(row.Int(1), position).first->second;
        if (first != position) return visit({position, tally, first});
        KDYNO_RETURN_IF_ERROR(Parse(row.Bytes(5), input));
        return visit({position, tally, &input});
      });
}

absl::StatusOr<std::map<std::string, std::string>> JobStore::ReadDeviceModels(int64_t batch) {
  std::map<std::string, std::string> models;
  KDYNO_RETURN_IF_ERROR(
      database_->Query("SELECT placement, device_model FROM device_models WHERE batch = ?", {batch},
                       [&](const Row& row) {
                         models.emplace(row.Bytes(0), row.Bytes(1));
                         return absl::OkStatus();
                       }));
  return models;
}

absl::StatusOr<std::vector<BatchRecord>> JobStore::QueryBatches(const char* sql,
                                                                Database::Values values) {
  std::vector<BatchRecord> batches;
  KDYNO_RETURN_IF_ERROR(database_->Query(sql, values, [&](const Row& row) {
    batches.push_back(ToBatch(row));
    return absl::OkStatus();
  }));
  return batches;
}

absl::Status JobStore::QueryFuture(const char* sql, FutureKey key,
                                   absl::FunctionRef<absl::Status(const Row&)> on_row) {
  bool found = false;
  KDYNO_RETURN_IF_ERROR(database_->Query(sql, {key.batch, key.position}, [&](const Row& row) {
    found = true;
    return on_row(row);
  }));
  if (found) return absl::OkStatus();
  if (absl::IsNotFound(
          database_->QueryInt("SELECT 1 FROM batches WHERE serial = ?", {key.batch}).status())) {
    return absl::NotFoundError("the batch was old, and has just been removed");
  }
  return database_->Damaged("a future is missing");
}

absl::Status JobStore::Parse(std::string_view bytes, google::protobuf::MessageLite& message) const {
  return message.ParseFromString(bytes) ? absl::OkStatus()
                                        : database_->Damaged("a stored message does not parse");
}

}  // namespace kdyno
