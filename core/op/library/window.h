// A window that slides over x[n, SPACE..., channels], as convolution and pooling have.
#ifndef KDYNO_CORE_OP_LIBRARY_WINDOW_H_
#define KDYNO_CORE_OP_LIBRARY_WINDOW_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/op/field.h"

namespace kdyno::library {

// The last `rank` of "d", "h" and "w".
std::span<const std::string_view> SpatialAxes(int rank);

// The fields n and the spatial axes, and then `others`.
std::vector<Field> WithImageFields(int rank, std::vector<Field> others);

// The fields pad and dilation.
Field Pad();
Field Dilation();

// How one spatial axis of x is padded.
struct Padding {
  int64_t before;
  int64_t extent;  // With the padding.
};

// Declares x. If any axis grows, also computes x_pad, with `fill` around x.
struct Image {
  std::string input;
  std::string stage;
  std::string name;  // "x" or "x_pad".
};
Image PaddedImage(const FieldValues& fields, std::span<const Padding> padding, int64_t channels,
                  std::string_view fill);

struct Window {
  Image image;
  std::vector<std::string> indices;     // "n", "oh < 56", "ow < 56".
  std::vector<std::string> subscripts;  // "n", "oh * 2 + kh", "ow * 2 + kw".
  std::vector<std::string> taps;        // "kh", "kw".
};

// From the fields k, stride, pad and dilation.
absl::StatusOr<Window> SlideWindow(const FieldValues& fields, int rank, int64_t channels,
                                   std::string_view fill);

}  // namespace kdyno::library

#endif  // KDYNO_CORE_OP_LIBRARY_WINDOW_H_
