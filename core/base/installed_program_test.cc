#include "core/base/installed_program.h"

#include <cstdlib>
#include <fstream>
#include <utility>

#include "core/base/file.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class InstalledProgramTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(temp_);
    root_ = fs::canonical(temp_->path());
    unsetenv("KDYNO_BIN");
    setenv("PATH", (root_ / "path").c_str(), 1);
  }

  fs::path Install(const fs::path& relative) {
    const fs::path path = root_ / relative;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << "#!/bin/sh\n";
    fs::permissions(path, fs::perms::owner_all);
    return path;
  }

  absl::StatusOr<TempFolder> temp_ = TempFolder::Create();
  fs::path root_;
};

TEST_F(InstalledProgramTest, FollowsALinkOnPath) {
  const fs::path compiler = Install("release/kdyno-compiler");
  fs::create_directory(root_ / "path");
  fs::create_symlink(Install("release/kdyno"), root_ / "path/kdyno");
  EXPECT_EQ(InstalledProgram("kdyno-compiler").value_or(""), compiler);
}

TEST_F(InstalledProgramTest, PrefersTheVariableToPath) {
  Install("path/kdyno");
  Install("path/kdyno-compiler");
  setenv("KDYNO_BIN", Install("named/kdyno").c_str(), 1);
  EXPECT_THAT(InstalledProgram("kdyno-compiler").status().message(),
              HasSubstr("kdyno-compiler is missing beside"));
  const fs::path compiler = Install("named/kdyno-compiler");
  EXPECT_EQ(InstalledProgram("kdyno-compiler").value_or(""), compiler);
}

TEST_F(InstalledProgramTest, SaysHowToNameKdyno) {
  EXPECT_THAT(InstalledProgram("kdyno-compiler").status().message(), HasSubstr("set KDYNO_BIN"));
}

}  // namespace
}  // namespace kdyno
