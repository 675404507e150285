#ifndef KDYNO_CLIENT_BUILD_BUILD_CACHE_H_
#define KDYNO_CLIENT_BUILD_BUILD_CACHE_H_

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "core/base/mutex.h"

namespace kdyno {

// Built libraries on disk, each valid while the files that it was built from keep their contents.
// It never fails: an entry that cannot be written, or is damaged, is a miss.
//
// Thread-safe, and processes may share the folder. An object reads each of those files only once,
// so it serves one batch of builds.
//
// An entry is a file named after its key:
//
//   kdyno-build 2 DIGEST    of all that follows this line
//   DIGEST PATH             for each file that the compiler read
//   (an empty line)
//   what was built
class BuildCache {
 public:
  // With an empty path it keeps nothing.
  explicit BuildCache(std::filesystem::path folder);

  // A key is a digest of everything else that decides the library.
  std::optional<std::string> Find(const std::string& key);
  void Store(const std::string& key, std::span<const std::string> files, std::string_view library);

  // The names of a folder's headers, for a key: a new one may hide a file that the compiler read.
  std::string HeadersIn(const std::filesystem::path& folder);

  // Removes the least recently used entries until the rest fit.
  void Trim(uintmax_t max_bytes);

 private:
  // Empty if the file cannot be read.
  std::string DigestOfFile(const std::string& path);
  bool ChangedSinceStart(const std::string& path) const;

  const std::filesystem::path folder_;
  const std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  Mutex mutex_;
  absl::flat_hash_map<std::string, std::string> digests_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::string> headers_ ABSL_GUARDED_BY(mutex_);  // By folder.
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_BUILD_CACHE_H_
