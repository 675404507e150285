#include "server/store/artifact_store.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "server/store/artifact_schema.h"

namespace kdyno {
namespace {

constexpr size_t kMaxHeldBytes = 4 * ArtifactStore::kChunkBytes;
constexpr size_t kMaxHeldArtifacts = 4096;

constexpr char kFind[] = "SELECT serial FROM artifacts WHERE digest = ?";
constexpr char kTouch[] = "UPDATE artifacts SET use_time_s = max(use_time_s, ?) WHERE serial = ?";
constexpr char kRemove[] = "DELETE FROM artifacts WHERE serial = ?";

}  // namespace

absl::StatusOr<std::unique_ptr<ArtifactStore>> ArtifactStore::Open(
    const std::filesystem::path& data_folder, int64_t max_bytes) {
  KDYNO_ASSIGN_OR_RETURN(auto database,
                         Database::Open(data_folder / "artifacts.db", kArtifactSchema));
  KDYNO_RETURN_IF_ERROR(database->Execute("DELETE FROM artifacts WHERE digest IS NULL"));
  return std::unique_ptr<ArtifactStore>(new ArtifactStore(std::move(database), max_bytes));
}

ArtifactStore::ArtifactStore(std::unique_ptr<Database> database, int64_t max_bytes)
    : max_bytes_(max_bytes), database_(std::move(database)) {}

absl::StatusOr<ArtifactStore::Sizes> ArtifactStore::Use(std::string_view owner,
                                                        const std::set<std::string>& digests) {
  const int64_t now_s = absl::ToUnixSeconds(absl::Now());
  const MutexLock lock(mutex_);
  Database& database = *database_;
  Sizes sizes;
  std::vector<int64_t> stale;
  for (const std::string& digest : digests) {
    KDYNO_RETURN_IF_ERROR(database.Query(
        "SELECT serial, size, use_time_s FROM artifacts JOIN owners ON artifact = serial "
        "WHERE digest = ? AND owner = ?",
        {digest, owner}, [&](const Row& row) {
          sizes[digest] = row.Int64(1);
          if (row.Int64(2) < now_s - absl::ToInt64Seconds(kUseResolution))
            stale.push_back(row.Int64(0));
          return absl::OkStatus();
        }));
  }
  if (stale.empty()) return sizes;
  KDYNO_RETURN_IF_ERROR(database.Transact([&]() -> absl::Status {
    for (const int64_t row : stale) KDYNO_RETURN_IF_ERROR(database.Execute(kTouch, {now_s, row}));
    return absl::OkStatus();
  }));
  return sizes;
}

absl::Status ArtifactStore::NotStored(std::string_view digest) {
  return absl::NotFoundError(absl::StrCat("artifact ", digest, " is not stored: upload it"));
}

absl::StatusOr<bool> ArtifactStore::RemoveOldest(absl::Time before) {
  const MutexLock lock(mutex_);
  // Several small ones share a sync.
  const absl::StatusOr<int64_t> removed = database_->QueryInt(
      "DELETE FROM artifacts WHERE serial IN (SELECT serial FROM ("
      "  SELECT serial, sum(size) OVER (ORDER BY use_time_s, serial) - size AS bytes_before FROM ("
      "    SELECT * FROM artifacts WHERE use_time_s < ? AND digest NOT NULL"
      "    ORDER BY use_time_s LIMIT 256)) WHERE bytes_before < ?) RETURNING serial",
      {absl::ToUnixSeconds(before), int64_t{kChunkBytes}});
  if (!absl::IsNotFound(removed.status())) KDYNO_RETURN_IF_ERROR(removed.status());
  return removed.ok();
}

absl::StatusOr<int64_t> ArtifactStore::UsedBytes() {
  const MutexLock lock(mutex_);
  return database_->UsedBytes();
}

absl::Status ArtifactStore::Read(std::string_view digest,
                                 absl::FunctionRef<absl::Status(std::string, bool)> sink) {
  int64_t row = 0;
  int64_t size = 0;
  {
    const MutexLock lock(mutex_);
    KDYNO_RETURN_IF_ERROR(database_->Query("SELECT serial, size FROM artifacts WHERE digest = ?",
                                           {digest}, [&](const Row& found) {
                                             row = found.Int64(0);
                                             size = found.Int64(1);
                                             return absl::OkStatus();
                                           }));
  }
  if (row == 0) return NotStored(digest);

  Digester digester;
  for (int64_t start = 0;;) {
    KDYNO_ASSIGN_OR_RETURN(std::string chunk, ReadChunk(row, start));
    digester.Add(chunk);
    start += std::ssize(chunk);
    if (start < size && !chunk.empty()) {
      KDYNO_RETURN_IF_ERROR(sink(std::move(chunk), /*last=*/false));
      continue;
    }
    if (std::move(digester).Finish() == digest) return sink(std::move(chunk), /*last=*/true);
    KDYNO_RETURN_IF_ERROR(Remove(row));
    return absl::DataLossError(
        absl::StrCat("the stored artifact ", digest, " was damaged: upload it again"));
  }
}

absl::StatusOr<std::string> ArtifactStore::ReadChunk(int64_t row, int64_t start) {
  const MutexLock lock(mutex_);
  std::string chunk;
  KDYNO_RETURN_IF_ERROR(database_->Query("SELECT data FROM chunks WHERE artifact = ? AND start = ?",
                                         {row, start}, [&](const Row& found) {
                                           chunk = found.Bytes(0);
                                           return absl::OkStatus();
                                         }));
  return chunk;
}

absl::Status ArtifactStore::Remove(int64_t row) {
  const MutexLock lock(mutex_);
  return database_->Execute(kRemove, {row});
}

ArtifactStore::Writer::~Writer() {
  // What stays behind goes when the store is next opened.
  ended_.push_back(std::move(current_));
  for (const Draft& draft : ended_) {
    if (draft.row != 0) store_.Remove(draft.row).IgnoreError();
  }
}

absl::Status ArtifactStore::Writer::Append(std::string_view bytes) {
  if (current_.size + std::ssize(bytes) > store_.max_bytes_) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "an artifact is over the limit of ", FormatBytes(store_.max_bytes_),
        ": let the worker draw a tensor's values, or raise `kdyno serve --max-artifact`"));
  }
  digester_.Add(bytes);
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kChunkBytes);
    bytes.remove_prefix(part.size());
    current_.tail += part;
    current_.size += std::ssize(part);
    held_bytes_ += part.size();
    KDYNO_RETURN_IF_ERROR(CommitIfFull());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ArtifactStore::Writer::End(std::string_view expected) {
  std::string digest = std::exchange(digester_, Digester()).Finish();
  if (!expected.empty() && digest != expected) {
    return absl::DataLossError(absl::StrCat("the bytes sent as artifact ", expected,
                                            " have the SHA-256 ", digest, ": send them again"));
  }
  current_.digest = digest;
  ended_.push_back(std::exchange(current_, {}));
  KDYNO_RETURN_IF_ERROR(CommitIfFull());
  return digest;
}

absl::Status ArtifactStore::Writer::CommitIfFull() {
  const bool full = held_bytes_ >= kMaxHeldBytes || ended_.size() >= kMaxHeldArtifacts;
  return full ? Commit() : absl::OkStatus();
}

absl::Status ArtifactStore::Writer::Commit() {
  if (ended_.empty() && current_.tail.empty()) return absl::OkStatus();
  const MutexLock lock(store_.mutex_);
  Database& database = *store_.database_;
  int64_t current_row = current_.row;
  KDYNO_RETURN_IF_ERROR(database.Transact([&]() -> absl::Status {
    for (const Draft& draft : ended_) {
      KDYNO_ASSIGN_OR_RETURN(const int64_t row, Save(database, draft));
      KDYNO_RETURN_IF_ERROR(database.Execute(
          "INSERT INTO owners VALUES (?, ?) ON CONFLICT DO NOTHING", {row, owner_}));
      KDYNO_RETURN_IF_ERROR(database.Execute(kTouch, {absl::ToUnixSeconds(absl::Now()), row}));
    }
    if (!current_.tail.empty()) {
      KDYNO_ASSIGN_OR_RETURN(current_row, Save(database, current_));
    }
    return absl::OkStatus();
  }));
  ended_.clear();
  current_.row = current_row;
  current_.tail.clear();
  held_bytes_ = 0;
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ArtifactStore::Writer::Save(Database& database, const Draft& draft) {
  if (auto twin = database.QueryInt(kFind, {draft.digest}); !absl::IsNotFound(twin.status())) {
    KDYNO_RETURN_IF_ERROR(database.Execute(kRemove, {draft.row}));
    return twin;
  }
  int64_t row = draft.row;
  if (row == 0) {
    KDYNO_ASSIGN_OR_RETURN(
        row, database.QueryInt("INSERT INTO artifacts DEFAULT VALUES RETURNING serial"));
  }
  const std::string_view tail = draft.tail;
  const int64_t start = draft.size - std::ssize(tail);
  for (size_t offset = 0; offset < tail.size(); offset += kChunkBytes) {
    KDYNO_RETURN_IF_ERROR(database.Execute(
        "INSERT INTO chunks VALUES (?, ?, ?)",
        {row, start + static_cast<int64_t>(offset), Blob{tail.substr(offset, kChunkBytes)}}));
  }
  KDYNO_RETURN_IF_ERROR(
      database.Execute("UPDATE artifacts SET digest = nullif(?, ''), size = ? WHERE serial = ?",
                       {draft.digest, draft.size, row}));
  return row;
}

}  // namespace kdyno
