#include "client/build/build_cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/digest.h"
#include "core/base/file.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;
using Halves = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kHeaderExtensions[] = {".h",   ".hh",  ".hpp", ".hxx",
                                                  ".inc", ".inl", ".cuh"};

std::string HeaderFor(std::string_view body) {
  return absl::StrCat("kdyno-build 2 ", DigestOf(body));
}

}  // namespace

BuildCache::BuildCache(fs::path folder) : folder_(std::move(folder)) {}

std::optional<std::string> BuildCache::Find(const std::string& key) {
  if (folder_.empty()) return std::nullopt;
  const std::string entry = ReadFile(folder_ / key).value_or("");
  const auto [header, body] = Halves(absl::StrSplit(entry, absl::MaxSplits('\n', 1)));
  if (header != HeaderFor(body)) return std::nullopt;
  const auto [files, library] = Halves(absl::StrSplit(body, absl::MaxSplits("\n\n", 1)));
  for (const std::string_view line : absl::StrSplit(files, '\n')) {
    const auto [digest, path] = Halves(absl::StrSplit(line, absl::MaxSplits(' ', 1)));
    if (DigestOfFile(std::string(path)) != digest) return std::nullopt;
  }
  std::error_code ignored;
  fs::last_write_time(folder_ / key, fs::file_time_type::clock::now(), ignored);
  return std::string(library);
}

void BuildCache::Store(const std::string& key, std::span<const std::string> files,
                       std::string_view library) {
  if (files.empty() || !CreateFolder(folder_).ok()) return;
  std::string body;
  for (const std::string& path : files) {
    const std::string digest = DigestOfFile(path);
    // After an edit, nobody knows which version the compiler saw.
    if (digest.empty() || ChangedSinceStart(path)) return;
    absl::StrAppend(&body, digest, " ", path, "\n");
  }
  absl::StrAppend(&body, "\n", library);
  WriteFile(folder_ / key, absl::StrCat(HeaderFor(body), "\n", body)).IgnoreError();
}

std::string BuildCache::HeadersIn(const fs::path& folder) {
  const MutexLock lock(mutex_);
  const auto [known, is_new] = headers_.try_emplace(folder.native());
  if (!is_new) return known->second;
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string extension = entry->path().extension();
    if (std::ranges::find(kHeaderExtensions, extension) == std::end(kHeaderExtensions)) continue;
    names.insert(entry->path().filename());
  }
  return known->second = absl::StrJoin(names, "/");
}

void BuildCache::Trim(uintmax_t max_bytes) {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    entries.emplace_back(entry->last_write_time(error), entry->path());
  }
  std::ranges::sort(entries, std::greater());
  uintmax_t bytes = 0;
  for (const auto& [last_use, path] : entries) {
    const uintmax_t size = fs::file_size(path, error);
    if (error) continue;
    bytes += size;
    if (bytes > max_bytes) fs::remove(path, error);
  }
}

std::string BuildCache::DigestOfFile(const std::string& path) {
  const MutexLock lock(mutex_);
  const auto [known, is_new] = digests_.try_emplace(path);
  if (is_new) {
    if (const absl::StatusOr<std::string> bytes = ReadFile(path); bytes.ok()) {
      known->second = DigestOf(*bytes);
    }
  }
  return known->second;
}

bool BuildCache::ChangedSinceStart(const std::string& path) const {
  struct stat info;
  return stat(path.c_str(), &info) != 0 || std::chrono::seconds(info.st_ctim.tv_sec) +
                                                   std::chrono::nanoseconds(info.st_ctim.tv_nsec) >
                                               start_.time_since_epoch();
}

}  // namespace kdyno
