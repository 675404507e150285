#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/base/status_macros.h"
#include "core/op/library/common.h"
#include "core/op/library/window.h"

namespace kdyno::library {
namespace {

absl::StatusOr<std::string> DefinePooling(const FieldValues& fields, int rank) {
  const int64_t k = fields.Integer("k");
  const Dtype dtype = fields.DtypeOf("dtype");
  const bool averages = fields.Choice("op") == "avg";
  if (averages && !IsFloat(dtype)) return Refuse("dtype must be a float with op=avg");
  if (fields.Integer("pad") > k / 2) {
    return Refuse("pad must be at most k / 2 = ", k / 2, ", not ", fields.Integer("pad"));
  }
  const std::string lowest = IsFloat(dtype) ? "-inf" : absl::StrCat(InfoOf(dtype).lowest);
  KDYNO_ASSIGN_OR_RETURN(Window window,
                         SlideWindow(fields, rank, fields.Integer("c"), averages ? "0" : lowest));
  // So that every window holds an element of x.
  for (const std::string_view axis : SpatialAxes(rank)) {
    if (fields.Integer("pad") == 0 || fields.Integer("dilation") <= fields.Integer(axis)) continue;
    return Refuse("with padding, dilation must be at most ", axis, "=", fields.Integer(axis));
  }
  window.indices.emplace_back("c");
  window.subscripts.emplace_back("c");
  for (std::string& tap : window.taps) absl::StrAppend(&tap, " < ", k);
  std::string text = absl::StrCat(
      window.image.input, window.image.stage, Indexed(averages ? "total" : "y", window.indices),
      averages ? " += " : " max= ", Indexed(window.image.name, window.subscripts), " for ",
      absl::StrJoin(window.taps, ", "), "\n");
  if (!averages) return text;
  for (std::string& index : window.indices) index = index.substr(0, index.find(' '));
  return absl::StrCat(text, Indexed("y", window.indices), " = ", Indexed("total", window.indices),
                      " / (", absl::StrJoin(std::vector(rank, k), " * "), ")\n");
}

Op Pooling(int rank, std::string example) {
  return WithType(
      absl::StrCat("Pool", rank, "d"), {"x"}, "y",
      {.name = absl::StrCat("pool", rank, "d"),
       .description = absl::Substitute("The maximum or the mean of each window of x[n, $0, c].",
                                       absl::StrJoin(SpatialAxes(rank), ", ")),
       .num_inputs = 1,
       .support_level = 2,
       .fields = WithImageFields(
           rank, {Size("c", "channels"),
                  Size("k", "taps along each spatial axis"),
                  Size("stride", "step between windows", "k"),
                  Pad(),
                  Dilation(),
                  {"op", FieldType::kChoice, "avg counts padding as zeros", "max", {"max", "avg"}},
                  AnyDtype("of x and y; integers only with max")}),
       .define = [rank](const FieldValues& fields) { return DefinePooling(fields, rank); },
       .example = std::move(example)});
}

const OpRegistrar kPool1d(Pooling(1, "n=1,w=1024,c=64,k=2"));
const OpRegistrar kPool2d(Pooling(2, "n=1,h=112,w=112,c=64,k=3,stride=2,pad=1"));
const OpRegistrar kPool3d(Pooling(3, "n=1,d=16,h=56,w=56,c=64,k=2,op=avg"));

}  // namespace
}  // namespace kdyno::library
