#include "core/base/input_file.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

constexpr FileLimit kLimit = {8, "a note"};

absl::StatusOr<std::string> ReadFromPipe(std::string_view contents) {
  int ends[2];
  KDYNO_RET_CHECK(pipe(ends) == 0);
  const UniqueFd reader(ends[0]);
  KDYNO_RETURN_IF_ERROR(WriteAll(UniqueFd(ends[1]).get(), contents));
  return ReadTextFile(absl::StrCat("/dev/fd/", reader.get()), kLimit);
}

TEST(PlainText, HasOneKindOfLineEndAndNoMarks) {
  EXPECT_EQ(PlainText("\uFEFFa\r\n\r\nb\r\uFEFFc\n\rd"), "a\n\nb\nc\n\nd");
  EXPECT_EQ(PlainText("caf\u00E9 \uFEFF"), "caf\u00E9 \uFEFF");
}

TEST(ReadInputFile, ReadsUpToTheLimit) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  const auto path = folder.path() / "note";
  EXPECT_THAT(ReadInputFile(path, kLimit), FailsWith("cannot read"));
  ASSERT_OK(WriteFile(path, "123456\r\n"));
  EXPECT_EQ(ReadInputFile(path, kLimit).value(), "123456\r\n");
  ASSERT_OK(WriteFile(path, "123456789"));
  EXPECT_THAT(ReadInputFile(path, kLimit),
              FailsWith("note has 9 bytes, and the limit for a note is 8 B"));
}

TEST(ReadTextFile, APipeHasTheSameLimit) {
  EXPECT_EQ(ReadFromPipe("123456\r\n").value(), "123456\n");
  EXPECT_THAT(ReadFromPipe("123456789"), FailsWith("the limit for a note"));
}

TEST(ReadTextFile, NamesUtf16) {
  EXPECT_THAT(ReadFromPipe({"\xFF\xFE#\0", 4}), FailsWith("if it is UTF-16, save it as UTF-8"));
}

}  // namespace
}  // namespace kdyno
