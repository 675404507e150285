// Replays the seeds in the ordinary build. Those named bad-* must be refused, and the rest
// accepted.
#include <filesystem>
#include <set>
#include <string>

#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "tests/fuzz/fuzz_target.h"

namespace kdyno::fuzz {
namespace {

namespace fs = std::filesystem;

// Some targets change the current folder.
const fs::path kSeeds = fs::absolute("tests/fuzz/seeds");

TEST(Seeds, EachFolderHasItsTarget) {
  for (const fs::path& folder : fs::directory_iterator(kSeeds)) {
    EXPECT_TRUE(FuzzTargets().contains(folder.filename())) << folder;
  }
}

TEST(Seeds, EachTargetAcceptsSomeAndRefusesTheOthers) {
  for (const auto& [name, target] : FuzzTargets()) {
    std::set<bool> verdicts;
    for (const fs::path& seed : fs::directory_iterator(kSeeds / name)) {
      ASSERT_OK_AND_ASSIGN(const std::string input, ReadFile(seed));
      const bool is_good = !seed.filename().native().starts_with("bad-");
      EXPECT_EQ(target(input), is_good) << seed;
      verdicts.insert(is_good);
    }
    EXPECT_EQ(verdicts.size(), 2) << name << " needs a good seed and a bad one";
  }
}

}  // namespace
}  // namespace kdyno::fuzz
