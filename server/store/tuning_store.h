#ifndef KDYNO_SERVER_STORE_TUNING_STORE_H_
#define KDYNO_SERVER_STORE_TUNING_STORE_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "kdyno/v1/tune.pb.h"
#include "server/store/database.h"

namespace kdyno {

inline bool IsDone(const v1::Tuning& tuning) { return tuning.state() >= v1::TUNING_STATE_FINISHED; }

struct StoredTuning {
  v1::Tuning tuning;
  // Its placement has its processor and its model.
  bool pinned = false;
  // As in BatchRecord.
  std::string request_id;
  std::string request_digest;
};

// A user's op goes by its definition, whatever its label.
struct WorkloadKey {
  static WorkloadKey Of(const v1::Workload& canonical);

  bool operator==(const WorkloadKey&) const = default;

  std::string op;
  std::string fields;
};

// The records whose times compare.
struct Series {
  int64_t serial;
  WorkloadKey workload;
  std::string target;
  std::string device_model;
  bool cold;
};

// Where records come from.
struct RecordSource {
  std::string id;  // A job's, or one that is made up for an import.
  // The job had recalled the records up to this serial.
  int64_t recalled_through = 0;
  std::string owner = {};  // When they are added.
};

// What it takes to rank a record.
struct RecordSummary {
  int64_t serial;
  std::string program;
  v1::Status status;
  double time_s;
  bool is_final;
  int64_t create_time_us;
  RecordSource source;
};

// Tuning jobs and records. Each write is one durable commit. Thread-safe.
class TuningStore {
 public:
  static absl::StatusOr<std::unique_ptr<TuningStore>> Open(
      const std::filesystem::path& data_folder);

  // Adds or replaces the job, together with the records that its progress counts.
  absl::Status Save(const StoredTuning& job, std::span<const v1::Record> records = {},
                    int64_t recalled_through = 0);

  absl::StatusOr<std::optional<StoredTuning>> Find(std::string_view id);
  absl::StatusOr<std::optional<StoredTuning>> FindRequest(std::string_view owner,
                                                          std::string_view request_id);

  // Newest first, and one owner's or else all.
  using Owner = std::optional<std::string_view>;
  absl::StatusOr<std::vector<StoredTuning>> List(int limit, Owner owner = std::nullopt);
  absl::StatusOr<std::vector<StoredTuning>> ListUnfinished(int limit, Owner owner = std::nullopt);

  // Takes valid records in their serialized form, which is a tenth of the size. Returns how many
  // were new.
  absl::StatusOr<int64_t> AddRecords(std::span<const std::string> serialized,
                                     const RecordSource& source);

  // An owner's, of one op or with an empty name of all. Those with the newest records come first.
  absl::StatusOr<std::vector<Series>> ListSeries(std::string_view owner, std::string_view op);

  // In the order in which they were stored.
  absl::StatusOr<std::vector<RecordSummary>> Summarize(const Series& series);

  absl::StatusOr<v1::Record> ReadRecord(int64_t serial);

  // The serial of the one that was stored last, or 0.
  absl::StatusOr<int64_t> LastRecord();

 private:
  explicit TuningStore(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  absl::StatusOr<std::vector<StoredTuning>> QueryTunings(const char* sql, Database::Values values);
  absl::StatusOr<bool> Add(const v1::Record& record, const RecordSource& source)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  const std::unique_ptr<Database> database_ ABSL_PT_GUARDED_BY(mutex_);
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_TUNING_STORE_H_
