#ifndef KDYNO_SERVER_STORE_ARTIFACT_STORE_H_
#define KDYNO_SERVER_STORE_ARTIFACT_STORE_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/base/api_limits.h"
#include "core/base/digest.h"
#include "core/base/mutex.h"
#include "server/store/database.h"

namespace kdyno {

// Artifacts by digest. Thread-safe.
//
// They are rows and not files, so that many small ones share one sync. They have a database of
// their own, so that a large one never holds up a result.
class ArtifactStore {
 public:
  class Writer;

  static constexpr size_t kChunkBytes = 1 << 20;
  // So that most uses cost no write.
  static constexpr absl::Duration kUseResolution = absl::Minutes(10);

  static absl::StatusOr<std::unique_ptr<ArtifactStore>> Open(
      const std::filesystem::path& data_folder, int64_t max_bytes = kMaxArtifactBytes);

  // The sizes of those that `owner` has stored. Another user's count as missing, so that nobody
  // gets or learns of one by its digest. It notes their use, to within kUseResolution.
  using Sizes = std::map<std::string, int64_t>;
  absl::StatusOr<Sizes> Use(std::string_view owner, const std::set<std::string>& digests);

  static absl::Status NotStored(std::string_view digest);

  // Removes a few of those that were last used before a time, oldest first. Tells whether there
  // were any.
  absl::StatusOr<bool> RemoveOldest(absl::Time before);
  absl::StatusOr<int64_t> UsedBytes();

  // Passes an artifact to `sink` in at least one chunk, with no lock held. One that turns out to be
  // damaged is DataLoss in place of its last chunk, and is forgotten so that it is uploaded again.
  absl::Status Read(std::string_view digest,
                    absl::FunctionRef<absl::Status(std::string chunk, bool last)> sink);

 private:
  ArtifactStore(std::unique_ptr<Database> database, int64_t max_bytes);

  absl::StatusOr<std::string> ReadChunk(int64_t row, int64_t start);
  absl::Status Remove(int64_t row);

  const int64_t max_bytes_;  // Of one artifact.
  Mutex mutex_;
  const std::unique_ptr<Database> database_ ABSL_PT_GUARDED_BY(mutex_);
};

// Stores artifacts one after another, holding a few chunks in memory at most. Not thread-safe, and
// not to be used after an error. The store must outlive it.
class ArtifactStore::Writer {
 public:
  explicit Writer(ArtifactStore& store, std::string owner = "")
      : store_(store), owner_(std::move(owner)) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  // Drops an artifact that was not ended.
  ~Writer();

  // Adds to the current artifact.
  absl::Status Append(std::string_view bytes);

  // Ends the current artifact and returns its digest. DataLoss if `expected` is given and differs.
  absl::StatusOr<std::string> End(std::string_view expected = {});

  // Makes every ended artifact durable.
  absl::Status Commit();

 private:
  struct Draft {
    int64_t row = 0;  // Once a part of it is in the database.
    int64_t size = 0;
    std::string tail;  // The part that is not.
    std::string digest;
  };

  absl::Status CommitIfFull();
  static absl::StatusOr<int64_t> Save(Database& database, const Draft& draft);

  ArtifactStore& store_;
  const std::string owner_;
  std::vector<Draft> ended_;
  Draft current_;
  Digester digester_;
  size_t held_bytes_ = 0;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_ARTIFACT_STORE_H_
