#include "worker/measure/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/file.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

// A container may have its own group at the top, and so lack the folders below.
int64_t LeastOnTheWay(fs::path folder, const fs::path& group, std::string_view file) {
  const auto limit_here = [&] {
    int64_t limit = 0;
    return absl::SimpleAtoi(ReadFile(folder / file).value_or(""), &limit) ? limit : INT64_MAX;
  };
  int64_t least = limit_here();
  for (const fs::path& step : group.relative_path()) {
    folder /= step;
    least = std::min(least, limit_here());
  }
  return least;
}

}  // namespace

int64_t UsableMemoryBytes(const fs::path& root) {
  fs::path unified_group;
  fs::path memory_group;  // In version 1 of control groups.
  const std::string groups = ReadFile(root / "proc/self/cgroup").value_or("");
  for (const std::string_view line : absl::StrSplit(groups, '\n')) {
    // ID:CONTROLLERS:PATH
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    if (fields[1].empty()) unified_group = fields[2];
    if (absl::StrContains(fields[1], "memory")) memory_group = fields[2];
  }
  const fs::path mount = root / "sys/fs/cgroup";
  return std::min({int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE),
                   LeastOnTheWay(mount, unified_group, "memory.max"),
                   LeastOnTheWay(mount / "memory", memory_group, "memory.limit_in_bytes")});
}

}  // namespace kdyno
