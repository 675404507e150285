#include "client/cli/inputs/npy.h"

#include "absl/strings/str_cat.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using testing::ElementsAre;

std::string Npy(std::string_view descr, std::string_view fortran, std::string_view shape,
                std::string_view elements, char version = 1) {
  const std::string header = absl::StrCat("{'descr': ", descr, ", 'fortran_order': ", fortran,
                                          ", 'shape': ", shape, ", }   \n");
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return absl::StrCat("\x93NUMPY", std::string{version, '\0'}, length, header, elements);
}

TEST(ParseNpy, ReadsEveryVersion) {
  for (const char version : {1, 2, 3}) {
    ASSERT_OK_AND_ASSIGN(const NpyArray array,
                         ParseNpy(Npy("'<f2'", "False", "(1, 2)", "aAbB", version)));
    EXPECT_EQ(array.dtype, Dtype::kF16);
    EXPECT_THAT(array.shape, ElementsAre(1, 2));
    EXPECT_EQ(array.elements, "aAbB");
  }
  EXPECT_THAT(ParseNpy(Npy("'<f2'", "False", "()", "aA", 4)), FailsWith("version 4"));
}

TEST(ParseNpy, ReadsNoDimensionsAndNoElements) {
  ASSERT_OK_AND_ASSIGN(const NpyArray one, ParseNpy(Npy("'|b1'", "False", "()", "\1")));
  EXPECT_EQ(one.dtype, Dtype::kBool);
  EXPECT_THAT(one.shape, ElementsAre());
  EXPECT_EQ(one.elements, "\1");
  ASSERT_OK_AND_ASSIGN(const NpyArray none, ParseNpy(Npy("'>u8'", "True", "(3, 0)", "")));
  EXPECT_EQ(none.dtype, Dtype::kU64);
  EXPECT_THAT(none.shape, ElementsAre(3, 0));
}

TEST(ParseNpy, TransposesFortranOrder) {
  ASSERT_OK_AND_ASSIGN(const NpyArray array,
                       ParseNpy(Npy("'|u1'", "True", "(2, 3, 2)", "agciekbhdjfl")));
  EXPECT_EQ(array.elements, "abcdefghijkl");
}

TEST(ParseNpy, SwapsBigEndianElements) {
  ASSERT_OK_AND_ASSIGN(const NpyArray array, ParseNpy(Npy("'>i4'", "False", "(2,)", "dcbahgfe")));
  EXPECT_EQ(array.elements, "abcdefgh");
}

TEST(ParseNpy, NamesATruncationAnywhere) {
  const std::string file = Npy("'<f4'", "False", "(2,)", "abcdefgh");
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT(ParseNpy(file.substr(0, size)), FailsWith("truncated")) << size;
  }
}

TEST(ParseNpy, NamesWhatItCannotRead) {
  for (const char* descr : {"'<c8'", "'|O'", "'<U4'", "'|V2'", "'<f16'", "'<M8[s]'", "''"}) {
    EXPECT_THAT(ParseNpy(Npy(descr, "False", "(0,)", "")), FailsWith(descr));
  }
  EXPECT_THAT(ParseNpy(Npy("[('a', '<f4')]", "False", "(0,)", "")), FailsWith("structured"));
  EXPECT_THAT(ParseNpy(Npy("'<f4'", "False", "(-1,)", "")), FailsWith("shape"));
  EXPECT_THAT(ParseNpy(Npy("'<f4'", "False", "(4294967296, 4294967296)", "")), FailsWith("large"));
  EXPECT_THAT(ParseNpy("PK\3\4"), FailsWith(".npz"));
  EXPECT_THAT(ParseNpy("1,2,3\n"), FailsWith("not a .npy file"));
}

}  // namespace
}  // namespace kdyno
