#ifndef KDYNO_WORKER_AGENT_ARTIFACT_CACHE_H_
#define KDYNO_WORKER_AGENT_ARTIFACT_CACHE_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/base/mutex.h"
#include "worker/agent/connection.h"

namespace kdyno {

// Artifacts as files named by their digests. Beyond its capacity it deletes those that were used
// longest ago, but never one that is held. Nothing is synced, since it ends with the process.
// Thread-safe.
class ArtifactCache {
 public:
  using Download = std::function<absl::Status(std::span<const std::string>, const ChunkSink&)>;

  // Keeps artifacts from being deleted, whether or not they have arrived. The cache must outlive
  // it.
  class Hold {
   public:
    // Each of `digests` must satisfy IsDigest.
    Hold(ArtifactCache& cache, std::set<std::string> digests);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

    // Returns once all of them are in the folder. It downloads the missing ones in one call, but
    // waits for any that another Hold is already downloading.
    absl::Status Fetch(const Download& download, const std::stop_token& stop);

    // Reads them again, and removes any that the disk has changed. DataLoss if there was one.
    absl::Status Verify() const;

   private:
    ArtifactCache& cache_;
    const std::set<std::string> digests_;
  };

  // `folder` must exist, and be this cache's alone.
  ArtifactCache(std::filesystem::path folder, int64_t capacity_bytes);

 private:
  enum class State : uint8_t { kMissing, kArriving, kPresent };

  struct Entry {
    State state = State::kMissing;
    int holds = 0;
    int64_t bytes = 0;
    std::list<std::string>::iterator place;  // In `unheld_`, while there is no hold.
  };

  // Marks the missing ones as arriving, and returns them. Returns none only once all are present.
  absl::StatusOr<std::vector<std::string>> Claim(const std::set<std::string>& digests,
                                                 const std::stop_token& stop);
  absl::Status DownloadClaimed(std::span<const std::string> digests, const Download& download);
  void Settle(const std::string& digest, State state, int64_t bytes);
  void Evict() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path folder_;
  const int64_t capacity_bytes_;
  Mutex mutex_;
  CondVar settled_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::list<std::string> unheld_ ABSL_GUARDED_BY(mutex_);  // The next to go is first.
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_AGENT_ARTIFACT_CACHE_H_
