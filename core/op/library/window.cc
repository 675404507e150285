#include "core/op/library/window.h"

#include <array>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/op/library/common.h"

namespace kdyno::library {
namespace {

std::string Times(const std::string& index, int64_t factor) {
  return factor == 1 ? index : absl::StrCat(index, " * ", factor);
}

}  // namespace

std::span<const std::string_view> SpatialAxes(int rank) {
  static constexpr std::array<std::string_view, 3> kAxes = {"d", "h", "w"};
  return std::span(kAxes).last(rank);
}

std::vector<Field> WithImageFields(int rank, std::vector<Field> others) {
  std::vector<Field> fields = {Size("n", "items in the batch")};
  for (const std::string_view axis : SpatialAxes(rank)) {
    fields.push_back(Size(std::string(axis), axis == "d"   ? "depth of x"
                                             : axis == "h" ? "height of x"
                                                           : "width of x"));
  }
  for (Field& field : others) fields.push_back(std::move(field));
  return fields;
}

Field Pad() {
  return {"pad", FieldType::kNatural, "added at both ends of each spatial axis", "0", {}};
}

Field Dilation() { return Size("dilation", "step between the window's taps", "1"); }

Image PaddedImage(const FieldValues& fields, std::span<const Padding> padding, int64_t channels,
                  std::string_view fill) {
  std::vector<int64_t> shape = {fields.Integer("n")};
  std::vector<std::string> indices = {"n"};
  std::vector<std::string> subscripts = {"n"};
  std::vector<std::string> inside;
  bool grows = false;
  for (size_t i = 0; i < padding.size(); ++i) {
    const std::string_view axis = SpatialAxes(static_cast<int>(padding.size()))[i];
    const auto [before, extent] = padding[i];
    shape.push_back(fields.Integer(axis));
    grows |= before > 0 || extent > shape.back();
    indices.push_back(absl::StrCat(axis, " < ", extent));
    subscripts.push_back(absl::StrCat(axis, " - ", before));
    inside.push_back(absl::StrCat(before, " <= ", axis, " < ", before + shape.back()));
  }
  shape.push_back(channels);
  indices.emplace_back("c");
  subscripts.emplace_back("c");
  const std::string input = Input("x", fields.DtypeOf("dtype"), shape);
  if (!grows) return {input, "", "x"};
  return {input,
          absl::StrCat(Indexed("x_pad", indices), " = ", absl::StrJoin(inside, " && "), " ? ",
                       Indexed("x", subscripts), " : ", fill, "\n"),
          "x_pad"};
}

absl::StatusOr<Window> SlideWindow(const FieldValues& fields, int rank, int64_t channels,
                                   std::string_view fill) {
  const int64_t pad = fields.Integer("pad");
  const int64_t stride = fields.Integer("stride");
  const int64_t dilation = fields.Integer("dilation");
  const int64_t span = (fields.Integer("k") - 1) * dilation + 1;
  Window window{.indices = {"n"}, .subscripts = {"n"}};
  std::vector<Padding> padding;
  for (const std::string_view axis : SpatialAxes(rank)) {
    const int64_t padded = fields.Integer(axis) + 2 * pad;
    if (span > padded) {
      return Refuse("k must be at most ", (padded - 1) / dilation + 1, ", not ",
                    fields.Integer("k"), ": the window spans ", span, ", and ", axis,
                    " with its padding is ", padded);
    }
    padding.push_back({pad, padded});
    const std::string position = absl::StrCat("o", axis);
    const std::string& tap = window.taps.emplace_back(absl::StrCat("k", axis));
    window.indices.push_back(absl::StrCat(position, " < ", (padded - span) / stride + 1));
    window.subscripts.push_back(Times(position, stride) + " + " + Times(tap, dilation));
  }
  window.image = PaddedImage(fields, padding, channels, fill);
  return window;
}

}  // namespace kdyno::library
