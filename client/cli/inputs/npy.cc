#include "client/cli/inputs/npy.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

absl::Status Damaged(const auto&... cause) {
  return absl::InvalidArgumentError(absl::StrCat(cause..., ": write it again with numpy.save"));
}

// Removes the header, a Python dict, from `file`. Returns it with no blanks and one kind of quote.
absl::StatusOr<std::string> TakeHeader(std::string_view& file) {
  if (file.starts_with("PK")) return Damaged("it is a .npz archive, not one array");
  if (!file.starts_with(kMagic) && !kMagic.starts_with(file)) return Damaged("not a .npy file");
  absl::Status truncated = Damaged("truncated in its header");
  if (file.size() < kMagic.size() + 2) return truncated;
  const int version = static_cast<uint8_t>(file[kMagic.size()]);
  if (version < 1 || version > 3) return Damaged("unknown .npy version ", version);
  file.remove_prefix(kMagic.size() + 2);

  const size_t length_bytes = version == 1 ? 2 : 4;
  if (file.size() < length_bytes) return truncated;
  uint32_t length = 0;
  std::memcpy(&length, file.data(), length_bytes);
  file.remove_prefix(length_bytes);
  if (file.size() < length) return truncated;
  std::string header = absl::StrReplaceAll(file.substr(0, length), {{" ", ""}, {"\"", "'"}});
  file.remove_prefix(length);
  return header;
}

// The text from the end of `start` up to any character of `ends`.
absl::StatusOr<std::string_view> Field(std::string_view header, std::string_view start,
                                       std::string_view ends) {
  const size_t found = header.find(start);
  if (found == std::string_view::npos) return Damaged("its header is damaged");
  header.remove_prefix(found + start.size());
  return header.substr(0, header.find_first_of(ends));
}

// Reads a description such as "<f4".
absl::StatusOr<Dtype> DtypeOf(std::string_view description) {
  const std::string_view code = description.substr(std::min<size_t>(1, description.size()));
  if (code == "b1") return Dtype::kBool;
  if (code.size() == 2 && absl::ascii_islower(code[0]) && absl::ascii_isdigit(code[1])) {
    const auto dtype = ParseDtype(absl::StrCat(code.substr(0, 1), 8 * (code[1] - '0')));
    if (dtype.ok()) return dtype;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("its dtype '", description,
                   "' is not supported: save bool, integers, float16, float32 or float64"));
}

absl::StatusOr<std::vector<int64_t>> ShapeOf(std::string_view tuple) {
  std::vector<int64_t> shape;
  for (const std::string_view extent : absl::StrSplit(tuple, ',', absl::SkipEmpty())) {
    // Python 2 wrote an L after each.
    if (!absl::SimpleAtoi(absl::StripSuffix(extent, "L"), &shape.emplace_back()) ||
        shape.back() < 0) {
      return Damaged("its shape (", tuple, ") is damaged");
    }
  }
  return shape;
}

std::string ToRowMajor(std::string_view column_major, const std::vector<int64_t>& shape,
                       size_t element_size) {
  std::string elements(column_major.size(), '\0');
  for (size_t from = 0; from < column_major.size() / element_size; ++from) {
    size_t rest = from;
    size_t to = 0;
    for (const int64_t extent : shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    column_major.copy(&elements[to * element_size], element_size, from * element_size);
  }
  return elements;
}

}  // namespace

absl::StatusOr<NpyArray> ParseNpy(std::string_view file) {
  KDYNO_ASSIGN_OR_RETURN(const std::string header, TakeHeader(file));
  if (header.find("'descr':[") != std::string::npos) {
    return absl::InvalidArgumentError("a structured dtype is not supported: save each field alone");
  }
  KDYNO_ASSIGN_OR_RETURN(const std::string_view description, Field(header, "'descr':'", "'"));
  KDYNO_ASSIGN_OR_RETURN(const std::string_view fortran, Field(header, "'fortran_order':", ",}"));
  KDYNO_ASSIGN_OR_RETURN(const std::string_view tuple, Field(header, "'shape':(", ")"));
  if (fortran != "True" && fortran != "False") return Damaged("its header is damaged");
  NpyArray array;
  KDYNO_ASSIGN_OR_RETURN(array.dtype, DtypeOf(description));
  KDYNO_ASSIGN_OR_RETURN(array.shape, ShapeOf(tuple));

  const size_t element_size = InfoOf(array.dtype).size;
  size_t size = element_size;
  for (const int64_t extent : array.shape) {
    if (__builtin_mul_overflow(size, extent, &size)) return Damaged("its shape is too large");
  }
  if (file.size() < size) {
    return Damaged("truncated, with ", file.size(), " of its ", size, " bytes of elements");
  }
  file = file.substr(0, size);
  array.elements = fortran == "True" ? ToRowMajor(file, array.shape, element_size) : file;
  if (description.starts_with('>')) {
    for (size_t at = 0; at < size; at += element_size) {
      std::reverse(&array.elements[at], &array.elements[at] + element_size);
    }
  }
  return array;
}

}  // namespace kdyno
