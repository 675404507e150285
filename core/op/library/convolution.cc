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

// y[n, ..., co] += x[n, ..., `channel`] * weight[..., `weight_subscripts`].
absl::StatusOr<std::string> Convolve(const FieldValues& fields, int rank, int64_t channels,
                                     const std::string& channel,
                                     const std::vector<int64_t>& weight_channels,
                                     const std::string& weight_subscripts) {
  KDYNO_ASSIGN_OR_RETURN(Window window, SlideWindow(fields, rank, channels, "0"));
  std::vector<int64_t> shape(rank, fields.Integer("k"));
  shape.insert(shape.end(), weight_channels.begin(), weight_channels.end());
  window.indices.emplace_back("co");
  window.subscripts.push_back(channel);
  const std::string products =
      absl::StrCat(Indexed(window.image.name, window.subscripts), " * weight[",
                   absl::StrJoin(window.taps, ", "), ", ", weight_subscripts, "]");
  KDYNO_ASSIGN_OR_RETURN(const std::string stages,
                         SumOfProducts(fields, "y", window.indices, shape.back(), products));
  return window.image.input + Input("weight", fields.DtypeOf("dtype"), shape) + window.image.stage +
         stages;
}

absl::StatusOr<std::string> DefineConvolution(const FieldValues& fields, int rank) {
  const int64_t ci = fields.Integer("ci");
  const int64_t co = fields.Integer("co");
  const int64_t groups = fields.Integer("groups");
  if (ci % groups != 0 || co % groups != 0) {
    return Refuse("groups must divide both ci=", ci, " and co=", co, ", but is ", groups);
  }
  const std::string channel =
      groups == 1 ? "ci" : absl::Substitute("co / $0 * $1 + ci", co / groups, ci / groups);
  return Convolve(fields, rank, ci, channel, {ci / groups, co}, "ci, co");
}

Op Convolution(int rank, std::string example) {
  std::vector<std::string> positions;
  for (const std::string_view axis : SpatialAxes(rank))
    positions.push_back(absl::StrCat("o", axis));
  return WithType(
      absl::StrCat("Conv", rank, "d"), {"x", "weight", "scale", "bias"}, "y",
      {.name = absl::StrCat("conv", rank, "d"),
       .description = absl::Substitute(
           "Convolution: x[n, $0, ci] and weight[$1, ci / groups, co] give y[n, $2, co].",
           absl::StrJoin(SpatialAxes(rank), ", "),
           absl::StrJoin(std::vector<std::string>(rank, "k"), ", "),
           absl::StrJoin(positions, ", ")),
       .support_level = 2,
       .fields = WithProductFields(WithImageFields(
           rank,
           {Size("ci", "channels of x"), Size("co", "channels of y"),
            Size("k", "taps along each spatial axis"), Size("stride", "step between windows", "1"),
            Pad(), Dilation(), Size("groups", "sets of adjacent channels that do not mix", "1")})),
       .define = [rank](const FieldValues& fields) { return DefineConvolution(fields, rank); },
       .example = std::move(example)});
}

absl::StatusOr<std::string> DefineDepthwise(const FieldValues& fields) {
  const int64_t multiplier = fields.Integer("multiplier");
  return Convolve(fields, 2, fields.Integer("c"),
                  multiplier == 1 ? "co" : absl::StrCat("co / ", multiplier),
                  {fields.Integer("c") * multiplier}, "co");
}

// Only one tap in `stride` reaches an output, so each sum runs over just those, and multiplies no
// zeros put between the elements of x.
absl::StatusOr<std::string> DefineTransposed(const FieldValues& fields) {
  const int64_t k = fields.Integer("k");
  const int64_t stride = fields.Integer("stride");
  const int64_t pad = fields.Integer("pad");
  const int64_t output_pad = fields.Integer("output_pad");
  if (output_pad >= stride) {
    return Refuse("output_pad must be less than stride=", stride, ", not ", output_pad);
  }
  const int64_t taps = (k + stride - 1) / stride;
  std::vector<Padding> padding;
  std::vector<std::string> indices = {"n"};
  for (const std::string_view axis : SpatialAxes(2)) {
    const int64_t uncropped = (fields.Integer(axis) - 1) * stride + k + output_pad;
    if (uncropped <= 2 * pad) {
      return Refuse("pad must be at most ", (uncropped - 1) / 2, " to leave any of y, not ", pad);
    }
    padding.push_back({taps - 1, (uncropped - pad - 1) / stride + taps});
    indices.push_back(absl::StrCat("o", axis, " < ", uncropped - 2 * pad));
  }
  indices.emplace_back("co");
  const Image image = PaddedImage(fields, padding, fields.Integer("ci"), "0");
  std::string text =
      image.input +
      Input("weight", fields.DtypeOf("dtype"), {k, k, fields.Integer("ci"), fields.Integer("co")}) +
      image.stage;
  const bool ragged = taps * stride > k;
  if (ragged) {
    absl::SubstituteAndAppend(
        &text,
        "weight_pad[kh < $0, kw < $0, ci, co] = kh < $1 && kw < $1 ? weight[kh, kw, ci, co] : 0\n",
        taps * stride, k);
  }
  const std::string products = absl::Substitute(
      "$0[n, (oh + $2) / $3 + $4 - kh, (ow + $2) / $3 + $4 - kw, ci]\n"
      "    * $1[(oh + $2) % $3 + kh * $3, (ow + $2) % $3 + kw * $3, ci, co] for kh < $5, kw < $5",
      image.name, ragged ? "weight_pad" : "weight", pad, stride, taps - 1, taps);
  KDYNO_ASSIGN_OR_RETURN(const std::string stages,
                         SumOfProducts(fields, "y", indices, fields.Integer("co"), products));
  return text + stages;
}

const OpRegistrar kConv1d(Convolution(1, "n=1,w=256,ci=64,co=128,k=3,stride=2,pad=1"));
const OpRegistrar kConv2d(Convolution(2, "n=1,h=56,w=56,ci=64,co=64,k=3,pad=1"));
const OpRegistrar kConv3d(Convolution(3, "n=1,d=16,h=14,w=14,ci=256,co=256,k=3,pad=1"));

const OpRegistrar kDepthwise(WithType(
    "DepthwiseConv2d", {"x", "weight", "scale", "bias"}, "y",
    {.name = "depthwise_conv2d",
     .description =
         "Convolution of each channel alone: x[n, h, w, c] and weight[k, k, c * multiplier] "
         "give y[n, oh, ow, c * multiplier].",
     .support_level = 2,
     .fields = WithProductFields(
         WithImageFields(2, {Size("c", "channels of x"), Size("k", "taps along each spatial axis"),
                             Size("stride", "step between windows", "1"), Pad(), Dilation(),
                             Size("multiplier", "adjacent channels of y for each of x", "1")})),
     .define = DefineDepthwise,
     .example = "n=1,h=112,w=112,c=32,k=3,pad=1"}));

const OpRegistrar kTransposed(WithType(
    "Conv2dTranspose", {"x", "weight", "scale", "bias"}, "y",
    {.name = "conv2d_transpose",
     .description =
         "Transposed convolution: each x[n, h, w, ci] * weight[kh, kw, ci, co] is added to "
         "y[n, h * stride + kh - pad, w * stride + kw - pad, co].",
     .support_level = 3,
     .fields = WithProductFields(WithImageFields(
         2, {Size("ci", "channels of x"),
             Size("co", "channels of y"),
             Size("k", "taps along each spatial axis"),
             Size("stride", "step in y between elements of x", "1"),
             {"pad", FieldType::kNatural, "cut from both ends of each spatial axis of y", "0", {}},
             {"output_pad",
              FieldType::kNatural,
              "added at the far ends; less than stride",
              "0",
              {}}})),
     .define = DefineTransposed,
     .example = "n=1,h=8,w=8,ci=256,co=128,k=4,stride=2,pad=1"}));

}  // namespace
}  // namespace kdyno::library
