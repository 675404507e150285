#include "worker/agent/artifact_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

// What the smallest file takes on disk. Counting it also bounds the number of files.
constexpr int64_t kBlockBytes = 4096;

// A file that is being downloaded. Nobody reads it before it is settled as present.
class IncomingFile {
 public:
  explicit IncomingFile(std::filesystem::path path) : path_(std::move(path)) {}

  absl::Status Append(const v1::Chunk& chunk) {
    if (!fd_.valid()) {
      fd_ = UniqueFd(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
      if (!fd_.valid()) return absl::ErrnoToStatus(errno, "cannot write " + path_.native());
    }
    KDYNO_RETURN_IF_ERROR(WithContext(WriteAll(fd_.get(), chunk.data()), path_.native()));
    digester_.Add(chunk.data());
    bytes_ += static_cast<int64_t>(chunk.data().size());
    if (chunk.last() && std::move(digester_).Finish() != chunk.digest()) {
      return absl::DataLossError(absl::StrCat("artifact ", chunk.digest(), " arrived damaged"));
    }
    return absl::OkStatus();
  }

  int64_t bytes() const { return bytes_; }

 private:
  std::filesystem::path path_;
  UniqueFd fd_;
  Digester digester_;
  int64_t bytes_ = 0;
};

}  // namespace

ArtifactCache::Hold::Hold(ArtifactCache& cache, std::set<std::string> digests)
    : cache_(cache), digests_(std::move(digests)) {
  const MutexLock lock(cache_.mutex_);
  for (const std::string& digest : digests_) {
    Entry& entry = cache_.entries_[digest];
    if (entry.holds++ == 0 && entry.state == State::kPresent) cache_.unheld_.erase(entry.place);
  }
}

ArtifactCache::Hold::~Hold() {
  const MutexLock lock(cache_.mutex_);
  for (const std::string& digest : digests_) {
    Entry& entry = cache_.entries_[digest];
    if (--entry.holds > 0) continue;
    if (entry.state == State::kPresent) {
      entry.place = cache_.unheld_.insert(cache_.unheld_.end(), digest);
    } else {
      cache_.entries_.erase(digest);
    }
  }
  cache_.Evict();
}

absl::Status ArtifactCache::Hold::Fetch(const Download& download, const std::stop_token& stop) {
  // A second round claims what another Hold began and gave up.
  while (true) {
    KDYNO_ASSIGN_OR_RETURN(const std::vector<std::string> claimed, cache_.Claim(digests_, stop));
    if (claimed.empty()) return absl::OkStatus();
    KDYNO_RETURN_IF_ERROR(cache_.DownloadClaimed(claimed, download));
  }
}

absl::Status ArtifactCache::Hold::Verify() const {
  absl::Status status;
  for (const std::string& digest : digests_) {
    const std::filesystem::path path = cache_.folder_ / digest;
    // In parts, since a tensor's data may be larger than the memory that is free.
    Digester digester;
    std::ifstream file(path, std::ios::binary);
    for (std::array<char, 1 << 16> part; file.read(part.data(), part.size()).gcount() > 0;) {
      digester.Add({part.data(), static_cast<size_t>(file.gcount())});
    }
    if (std::move(digester).Finish() == digest) continue;
    unlink(path.c_str());
    status = absl::DataLossError(
        absl::StrCat("this worker's copy of artifact ", digest, " was damaged"));
  }
  return status;
}

ArtifactCache::ArtifactCache(std::filesystem::path folder, int64_t capacity_bytes)
    : folder_(std::move(folder)), capacity_bytes_(capacity_bytes) {}

absl::StatusOr<std::vector<std::string>> ArtifactCache::Claim(const std::set<std::string>& digests,
                                                              const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] {
    const MutexLock lock(mutex_);
    settled_.NotifyAll();
  });
  const MutexLock lock(mutex_);
  while (!stop.stop_requested()) {
    std::vector<std::string> claimed;
    bool all_present = true;
    for (const std::string& digest : digests) {
      Entry& entry = entries_[digest];
      // A file that something else deleted must not become the candidate's load error.
      if (entry.state == State::kPresent && access((folder_ / digest).c_str(), F_OK) == 0) continue;
      all_present = false;
      if (std::exchange(entry.state, State::kArriving) == State::kArriving) continue;
      bytes_ -= std::exchange(entry.bytes, 0);
      claimed.push_back(digest);
    }
    if (all_present || !claimed.empty()) return claimed;
    settled_.Wait(mutex_);
  }
  return absl::CancelledError("the download was stopped");
}

absl::Status ArtifactCache::DownloadClaimed(std::span<const std::string> digests,
                                            const Download& download) {
  std::span<const std::string> awaited = digests;
  std::optional<IncomingFile> file;
  absl::Status status = download(digests, [&](const v1::Chunk& chunk) {
    if (awaited.empty() || chunk.digest() != awaited.front()) {
      return absl::DataLossError(absl::StrCat("artifact ", chunk.digest(), " arrived out of turn"));
    }
    if (!file) file.emplace(folder_ / chunk.digest());
    KDYNO_RETURN_IF_ERROR(file->Append(chunk));
    if (chunk.last()) {
      const int64_t bytes = std::max(file->bytes(), kBlockBytes);
      file.reset();
      Settle(chunk.digest(), State::kPresent, bytes);
      awaited = awaited.subspan(1);
    }
    return absl::OkStatus();
  });
  if (awaited.empty()) return absl::OkStatus();

  unlink((folder_ / awaited.front()).c_str());
  for (const std::string& digest : awaited) Settle(digest, State::kMissing, 0);
  status.Update(absl::DataLossError(absl::StrCat("artifact ", awaited.front(), " did not arrive")));
  return status;
}

void ArtifactCache::Settle(const std::string& digest, State state, int64_t bytes) {
  const MutexLock lock(mutex_);
  Entry& entry = entries_[digest];
  entry.state = state;
  entry.bytes = bytes;
  bytes_ += bytes;
  Evict();
  settled_.NotifyAll();
}

void ArtifactCache::Evict() {
  for (; bytes_ > capacity_bytes_ && !unheld_.empty(); unheld_.pop_front()) {
    unlink((folder_ / unheld_.front()).c_str());
    bytes_ -= entries_.extract(unheld_.front()).mapped().bytes;
  }
}

}  // namespace kdyno
