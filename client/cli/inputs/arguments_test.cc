#include "client/cli/inputs/arguments.h"

#include "absl/strings/str_cat.h"
#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using testing::ElementsAre;

class ArgumentsTest : public testing::Test {
 protected:
  absl::StatusOr<std::vector<v1::Argument>> Parse(const std::vector<ArgumentFlag>& flags) {
    return ParseArguments(flags, artifacts_);
  }

  // A file of u8 elements.
  std::string Npy(const std::string& elements) {
    const std::string header = absl::StrCat("{'descr': '|u1', 'fortran_order': False, 'shape': (",
                                            elements.size(), ",), }\n");
    std::string path = folder_.path() / (elements + ".npy");
    const std::string version_and_length = {1, 0, static_cast<char>(header.size()), 0};
    EXPECT_OK(WriteFile(path, absl::StrCat("\x93NUMPY", version_and_length, header, elements)));
    return path;
  }

  const TempFolder folder_ = TempFolder::Create().value();
  Artifacts artifacts_;
};

TEST_F(ArgumentsTest, KeepsTheOrderOfTheFlags) {
  ASSERT_OK_AND_ASSIGN(const auto arguments, Parse({{"--out", "float32:2x0x3"},
                                                    {"--scalar", "i64=-9007199254740993"},
                                                    {"--inout", "i32:64:-5..999"}}));
  ASSERT_EQ(arguments.size(), 3);
  EXPECT_EQ(arguments[0].tensor().dtype(), "f32");
  EXPECT_EQ(arguments[0].tensor().role(), v1::ROLE_OUT);
  EXPECT_THAT(arguments[0].tensor().shape(), ElementsAre(2, 0, 3));
  EXPECT_EQ(arguments[1].scalar().value(), "-9007199254740993");
  EXPECT_EQ(arguments[2].tensor().role(), v1::ROLE_INOUT);
  EXPECT_EQ(arguments[2].tensor().range().low(), -5);
  EXPECT_EQ(arguments[2].tensor().range().high(), 999);
}

TEST_F(ArgumentsTest, ATensorMayHaveNoDimensions) {
  for (const char* spec : {"f32", "f32:", "f32::0.5..1.5"}) {
    ASSERT_OK_AND_ASSIGN(const auto arguments, Parse({{"--in", spec}}));
    EXPECT_THAT(arguments[0].tensor().shape(), ElementsAre()) << spec;
  }
}

TEST_F(ArgumentsTest, AFileGivesDataToAnInputAndExpectedValuesToAnOutput) {
  ASSERT_OK_AND_ASSIGN(
      const auto arguments,
      Parse({{"--inout", Npy("ab")}, {"--expect", Npy("cd")}, {"--out", Npy("efg")}}));
  ASSERT_EQ(arguments.size(), 2);
  EXPECT_EQ(*artifacts_.Find(arguments[0].tensor().data()), "ab");
  EXPECT_EQ(arguments[0].tensor().expected(), DigestOf("cd"));
  EXPECT_EQ(arguments[1].tensor().data(), "");
  EXPECT_EQ(arguments[1].tensor().expected(), DigestOf("efg"));
  EXPECT_THAT(arguments[1].tensor().shape(), ElementsAre(3));
}

TEST_F(ArgumentsTest, ExpectedValuesMustFitAnOutput) {
  const ArgumentFlag expect = {"--expect", Npy("ab")};
  EXPECT_THAT(Parse({expect}), FailsWith("right after"));
  EXPECT_THAT(Parse({{"--in", "u8:2"}, expect}), FailsWith("right after"));
  EXPECT_THAT(Parse({{"--scalar", "u8=2"}, expect}), FailsWith("right after"));
  EXPECT_THAT(Parse({{"--out", "u8:3"}, expect}), FailsWith("holds u8:2 but the tensor is u8:3"));
  EXPECT_THAT(Parse({{"--out", "u8:2"}, expect, expect}), FailsWith("already"));
}

TEST_F(ArgumentsTest, AnErrorQuotesItsFlagAndGivesTheRemedy) {
  EXPECT_THAT(Parse({{"--in", "f33:4"}}), FailsWith("--in f33:4: unknown dtype"));
  EXPECT_THAT(Parse({{"--in", "128x128"}}), FailsWith("DTYPE:SHAPE"));
  for (const char* spec : {"f32:4x", "f32:4,4", "f32:-1", "f32:1.5", "f32:99999999999999999999"}) {
    EXPECT_THAT(Parse({{"--in", spec}}), FailsWith("not a shape"));
  }
  for (const char* spec : {"i32:4:9", "i32:4:0-9", "f32:4:0...5"}) {
    EXPECT_THAT(Parse({{"--in", spec}}), FailsWith("not a range"));
  }
  EXPECT_THAT(Parse({{"--in", "absent.npy"}}), FailsWith("cannot read absent.npy"));
  EXPECT_THAT(Parse({{"--scalar", "128"}}), FailsWith("DTYPE=VALUE"));
  EXPECT_THAT(Parse({{"--scalar", "i8=128"}}), FailsWith("127"));
}

}  // namespace
}  // namespace kdyno
