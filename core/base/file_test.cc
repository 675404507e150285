#include "core/base/file.h"

#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

TEST(File, IsReplacedWholeAndGoesWithItsTempFolder) {
  std::filesystem::path path;
  {
    ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
    path = folder.path() / "file";
    ASSERT_OK(WriteFile(path, std::string(1 << 20, 'x')));
    ASSERT_OK(WriteFile(path, std::string("a\0b", 3)));
    EXPECT_EQ(*ReadFile(path), std::string("a\0b", 3));
  }
  EXPECT_FALSE(std::filesystem::exists(path.parent_path()));
  EXPECT_THAT(ReadFile(path), FailsWith(path.string()));
}

TEST(File, OneWithNoEndIsRefused) {
  EXPECT_THAT(ReadFile("/dev/zero"), FailsWith("cannot read /dev/zero: File too large"));
}

}  // namespace
}  // namespace kdyno
