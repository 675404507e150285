#ifndef KDYNO_SERVER_STORE_JOB_STORE_H_
#define KDYNO_SERVER_STORE_JOB_STORE_H_

#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/runner/runner.h"
#include "server/store/database.h"

namespace kdyno {

struct FutureKey {
  int64_t batch;  // Its serial.
  int position;   // Among the batch's inputs.

  auto operator<=>(const FutureKey&) const = default;
};

struct BatchRecord {
  int64_t serial = 0;  // Rises with each batch.
  std::string id;
  std::string name;
  std::string request_id;
  // Tells a retry from another request with the same request_id.
  std::string request_digest;
  absl::Time create_time;
  int size = 0;
  int ok = 0;
  int failed = 0;
  double device_seconds = 0;
  std::string owner;
  // Code inside the coordinator waits for it, and no client. It is not listed.
  bool internal = false;
};

struct FutureRecord {
  std::string name;
  std::optional<RunnerResult> result;
};

// How often a future has been tried.
struct Tally {
  int attempts = 0;
  int losses = 0;
  int64_t group = 0;  // Of the last attempt.
};

// What one commit changes.
struct JobChanges {
  std::map<FutureKey, Tally> tallies;
  std::map<FutureKey, RunnerResult> results;
  // The device model on which a batch's inputs with one placement were measured.
  std::map<std::pair<int64_t, std::string>, std::string> device_models;
  std::map<std::string, double> device_seconds;  // That each owner has used.
};

// Batches, their futures and their results. Each write is one durable commit. Not thread-safe.
class JobStore {
 public:
  static absl::StatusOr<JobStore> Open(const std::filesystem::path& data_folder);

  // A second connection, whose reads hold up no commit of the first.
  static absl::StatusOr<JobStore> OpenToRead(const std::filesystem::path& data_folder);

  // Returns a number that is larger on each call, whatever restarts lie between.
  absl::StatusOr<int64_t> NextEpoch();

  // Returns `batch` as stored. `results` ends some inputs at once, and `lanes` numbers the others'
  // lanes, both by position.
  absl::StatusOr<BatchRecord> AddBatch(BatchRecord batch, std::span<const RunnerInput> inputs,
                                       const std::map<int, RunnerResult>& results,
                                       std::span<const int> lanes = {});

  absl::Status RemoveInternalBatches();

  // A future that has a result keeps it.
  absl::Status Commit(const JobChanges& changes);

  absl::StatusOr<std::optional<BatchRecord>> FindBatch(std::string_view id);
  absl::StatusOr<std::optional<BatchRecord>> FindRequest(std::string_view owner,
                                                         std::string_view request_id);

  // Newest first, and one owner's or else all.
  using Owner = std::optional<std::string_view>;
  absl::StatusOr<std::vector<BatchRecord>> ListBatches(int limit, Owner owner = std::nullopt);
  absl::StatusOr<std::vector<BatchRecord>> ListUnfinishedBatches(int limit,
                                                                 Owner owner = std::nullopt);

  // An owner's device-seconds since a time, by the start of the hour in which they were stored.
  absl::StatusOr<std::map<absl::Time, double>> ReadUsage(std::string_view owner, absl::Time since);

  absl::StatusOr<RunnerInput> ReadInput(FutureKey key);
  absl::StatusOr<FutureRecord> ReadFuture(FutureKey key);
  absl::StatusOr<absl::Time> ReadEndTime(FutureKey key);

  // Visits the results of a batch that were stored after `mark`, and moves that past them. It
  // starts at 0.
  absl::Status ForEachNewResult(int64_t batch, int64_t& mark,
                                absl::FunctionRef<void(int position, const RunnerResult&)> visit);

  // What it takes to resume a batch. Only the first input of each lane is read, and the
  // others come with its position.
  struct Unfinished {
    int position;
    Tally tally;
    std::variant<const RunnerInput*, int> input_or_like;
  };
  absl::Status ForEachUnfinished(int64_t batch,
                                 absl::FunctionRef<absl::Status(const Unfinished&)> visit);
  absl::StatusOr<std::map<std::string, std::string>> ReadDeviceModels(int64_t batch);

  // For collecting what is old.

  // Moves the time by which ages are judged towards `now`, but never back and by at most
  // `most`, so that a wrong clock makes nothing old. Returns it.
  absl::StatusOr<absl::Time> AdvanceTime(absl::Time now, absl::Duration most);
  // Removes the batch that ended first, if that was before a time. Tells whether there was one.
  absl::StatusOr<bool> RemoveOldestBatch(absl::Time before);
  absl::StatusOr<absl::Time> OldestUnfinishedTime();
  absl::StatusOr<int64_t> UsedBytes() { return database_->UsedBytes(); }

 private:
  explicit JobStore(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  absl::StatusOr<std::vector<BatchRecord>> QueryBatches(const char* sql, Database::Values values);
  absl::Status QueryFuture(const char* sql, FutureKey key,
                           absl::FunctionRef<absl::Status(const Row&)> on_row);
  absl::Status Parse(std::string_view bytes, google::protobuf::MessageLite& message) const;
  absl::Status SaveResult(FutureKey key, const RunnerResult& result, absl::Time now);

  std::unique_ptr<Database> database_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_JOB_STORE_H_
