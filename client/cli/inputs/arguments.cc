#include "client/cli/inputs/arguments.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/inputs/npy.h"
#include "core/base/dtype.h"
#include "core/base/input_file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr FileLimit kNpyLimit = {int64_t{4} << 30, "a .npy file"};

using Halves = std::pair<std::string_view, std::string_view>;

bool NamesFile(std::string_view value) {
  return absl::EndsWithIgnoreCase(value, ".npy") || absl::EndsWithIgnoreCase(value, ".npz") ||
         absl::StrContains(value, '/');
}

std::string TypeOf(const v1::Tensor& tensor) {
  return absl::StrCat(tensor.dtype(), ":", absl::StrJoin(tensor.shape(), "x"));
}

// A tensor with the file's elements as its `data`.
absl::StatusOr<v1::Tensor> LoadTensor(const std::string& path, Artifacts& artifacts) {
  KDYNO_ASSIGN_OR_RETURN(const std::string file, ReadInputFile(path, kNpyLimit));
  KDYNO_ASSIGN_OR_RETURN(NpyArray array, ParseNpy(file));
  v1::Tensor tensor;
  tensor.set_dtype(InfoOf(array.dtype).name);
  tensor.mutable_shape()->Assign(array.shape.begin(), array.shape.end());
  tensor.set_data(artifacts.Add(std::move(array.elements)));
  return tensor;
}

absl::StatusOr<v1::Range> ParseRange(std::string_view text) {
  const auto [low_text, high_text] = Halves(absl::StrSplit(text, absl::MaxSplits("..", 1)));
  double low;
  double high;
  // "0...5" could end at .5 or at 5.
  if (!absl::SimpleAtod(low_text, &low) || !absl::SimpleAtod(high_text, &high) ||
      absl::StrContains(text, "...")) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not a range: write LOW..HIGH, as in i32:64:0..999"));
  }
  v1::Range range;
  range.set_low(low);
  range.set_high(high);
  return range;
}

// Reads DTYPE[:SHAPE[:RANGE]].
absl::StatusOr<v1::Tensor> ParseTensor(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, absl::MaxSplits(':', 2));
  const absl::StatusOr<Dtype> dtype = ParseDtype(absl::StripAsciiWhitespace(parts[0]));
  if (!dtype.ok() && parts.size() == 1) {
    return absl::InvalidArgumentError("write DTYPE:SHAPE, as in f32:128x128, or name a .npy file");
  }
  KDYNO_RETURN_IF_ERROR(dtype.status());
  v1::Tensor tensor;
  tensor.set_dtype(InfoOf(*dtype).name);
  if (parts.size() > 1 && !parts[1].empty()) {
    for (const std::string_view extent_text : absl::StrSplit(parts[1], absl::ByAnyChar("xX"))) {
      int64_t extent;
      if (!absl::SimpleAtoi(extent_text, &extent) || extent < 0) {
        return absl::InvalidArgumentError(absl::StrCat(
            "'", parts[1], "' is not a shape: join whole numbers with x, as in f32:128x128"));
      }
      tensor.add_shape(extent);
    }
  }
  if (parts.size() > 2) {
    KDYNO_ASSIGN_OR_RETURN(*tensor.mutable_range(), ParseRange(parts[2]));
  }
  return tensor;
}

absl::StatusOr<v1::Scalar> ParseScalarFlag(std::string_view text) {
  if (!absl::StrContains(text, '=')) {
    return absl::InvalidArgumentError("write DTYPE=VALUE, as in i32=128");
  }
  const auto [dtype_text, value] = Halves(absl::StrSplit(text, absl::MaxSplits('=', 1)));
  KDYNO_ASSIGN_OR_RETURN(const Dtype dtype, ParseDtype(absl::StripAsciiWhitespace(dtype_text)));
  KDYNO_RETURN_IF_ERROR(ParseScalar(dtype, value).status());
  v1::Scalar scalar;
  scalar.set_dtype(InfoOf(dtype).name);
  scalar.set_value(absl::StripAsciiWhitespace(value));
  return scalar;
}

absl::Status Expect(const std::string& path, std::vector<v1::Argument>& arguments,
                    Artifacts& artifacts) {
  const v1::Role role = arguments.empty() ? v1::ROLE_IN : arguments.back().tensor().role();
  if (role != v1::ROLE_OUT && role != v1::ROLE_INOUT) {
    return absl::InvalidArgumentError("put it right after the --out or --inout that it is for");
  }
  v1::Tensor& tensor = *arguments.back().mutable_tensor();
  if (!tensor.expected().empty()) {
    return absl::InvalidArgumentError("that tensor already has expected values: give them once");
  }
  KDYNO_ASSIGN_OR_RETURN(const v1::Tensor expected, LoadTensor(path, artifacts));
  if (TypeOf(expected) != TypeOf(tensor)) {
    return absl::InvalidArgumentError(absl::StrCat("it holds ", TypeOf(expected),
                                                   " but the tensor is ", TypeOf(tensor),
                                                   ": give both one dtype and shape"));
  }
  tensor.set_expected(expected.data());
  return absl::OkStatus();
}

absl::Status Apply(const ArgumentFlag& flag, std::vector<v1::Argument>& arguments,
                   Artifacts& artifacts) {
  if (flag.name == "--expect") return Expect(flag.value, arguments, artifacts);
  v1::Argument& argument = arguments.emplace_back();
  if (flag.name == "--scalar") {
    KDYNO_ASSIGN_OR_RETURN(*argument.mutable_scalar(), ParseScalarFlag(flag.value));
    return absl::OkStatus();
  }
  v1::Tensor& tensor = *argument.mutable_tensor();
  KDYNO_ASSIGN_OR_RETURN(
      tensor, NamesFile(flag.value) ? LoadTensor(flag.value, artifacts) : ParseTensor(flag.value));
  if (flag.name == "--out") {
    tensor.set_role(v1::ROLE_OUT);
    tensor.mutable_expected()->swap(*tensor.mutable_data());
  } else {
    tensor.set_role(flag.name == "--in" ? v1::ROLE_IN : v1::ROLE_INOUT);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<v1::Argument>> ParseArguments(std::span<const ArgumentFlag> flags,
                                                         Artifacts& artifacts) {
  std::vector<v1::Argument> arguments;
  for (const ArgumentFlag& flag : flags) {
    KDYNO_RETURN_IF_ERROR(
        WithContext(Apply(flag, arguments, artifacts), absl::StrCat(flag.name, " ", flag.value)));
  }
  return arguments;
}

}  // namespace kdyno
