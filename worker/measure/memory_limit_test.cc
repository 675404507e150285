#include "worker/measure/memory_limit.h"

#include <map>
#include <string>

#include "core/base/file.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

// `limits` are files under /sys/fs/cgroup.
int64_t UsableWith(const std::string& groups, const std::map<std::string, std::string>& limits) {
  const TempFolder root = TempFolder::Create().value();
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    EXPECT_OK(WriteFile(root.path() / name, text + "\n"));
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : limits) write("sys/fs/cgroup/" + name, text);
  return UsableMemoryBytes(root.path());
}

TEST(UsableMemoryBytes, IsTheLeastLimitAboveTheProcess) {
  EXPECT_EQ(UsableWith("0::/slurm/job_7/task_0", {{"slurm/memory.max", "9000"},
                                                  {"slurm/job_7/memory.max", "4000"},
                                                  {"slurm/job_7/task_0/memory.max", "max"},
                                                  {"slurm/job_8/memory.max", "1000"}}),
            4000);
}

TEST(UsableMemoryBytes, ReadsTheOlderHierarchy) {
  EXPECT_EQ(UsableWith("5:cpu,cpuacct:/other\n4:memory:/job\n0::/",
                       {{"memory/job/memory.limit_in_bytes", "4000"},
                        {"memory/other/memory.limit_in_bytes", "1000"}}),
            4000);
}

TEST(UsableMemoryBytes, FindsAContainersLimitAtTheTop) {
  EXPECT_EQ(UsableWith("0::/pods/one", {{"memory.max", "4000"}}), 4000);
}

TEST(UsableMemoryBytes, IsAtMostTheMachines) {
  EXPECT_EQ(UsableWith("0::/", {{"memory.max", "9223372036854771712"}}), UsableWith("", {}));
  EXPECT_LT(UsableWith("", {}), int64_t{1} << 50);
}

}  // namespace
}  // namespace kdyno
