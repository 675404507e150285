#include "core/artifact/launch_list.h"

#include "absl/strings/str_replace.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using ::testing::HasSubstr;

// Users keep such files, so this text must stay readable.
constexpr std::string_view kVersion1 = R"(// kdyno launches, version 1
// workspace bytes 4096
// launch kernel_0 blocks 128 threads 256 shared 64
// launch kernel_1 blocks 1 threads 128 shared 0
)";

std::string ErrorWith(std::string_view old, std::string_view changed) {
  return std::string(
      LaunchList::FromPtx(absl::StrReplaceAll(kVersion1, {{old, changed}})).status().message());
}

TEST(LaunchListTest, ReadsAndWritesVersion1) {
  const LaunchList list = {4096, {{"kernel_0", 128, 256, 64}, {"kernel_1", 1, 128, 0}}};
  EXPECT_EQ(list.ToPtx(), kVersion1);
  for (const char* line_end : {"\n", "\r\n", "\n\n"}) {
    const std::string ptx =
        absl::StrReplaceAll(list.ToPtx() + "//\n.version 7.8\n// launch x\n", {{"\n", line_end}});
    EXPECT_TRUE(LaunchList::IsAtStartOf(ptx));
    EXPECT_EQ(LaunchList::FromPtx(ptx).value(), list);
  }
}

TEST(LaunchListTest, SaysWhatIsWrong) {
  EXPECT_THAT(ErrorWith("version 1", "version 2"), HasSubstr("upgrade"));
  EXPECT_THAT(ErrorWith("blocks 1 ", "blocks 0 "), HasSubstr("damaged: // launch kernel_1"));
  EXPECT_THAT(ErrorWith("blocks 1 ", "blocks 4294967297 "), HasSubstr("damaged"));
  EXPECT_THAT(ErrorWith(" shared 64", ""), HasSubstr("damaged"));
  EXPECT_THAT(ErrorWith("4096", "-1"), HasSubstr("damaged"));
  EXPECT_THAT(ErrorWith("// launch ", "// "), HasSubstr("no launch"));
  EXPECT_THAT(ErrorWith("kdyno", "other"), HasSubstr("no launch"));
}

}  // namespace
}  // namespace kdyno
