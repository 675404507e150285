#include "tests/property/cases.h"

#include <array>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tests/property/odd_ops.h"

namespace kdyno {
namespace {

std::string DrawSides(Random& random) {
  const int64_t m = DrawSize(random);
  return absl::StrCat("odd:m=", m, ",n=", DrawSize(random));
}

std::string_view DrawDtype(Random& random) {
  return InfoOf(static_cast<Dtype>(random.Below(static_cast<int>(Dtype::kF64) + 1))).name;
}

}  // namespace

int64_t Setting(const char* name, int64_t otherwise) {
  int64_t value;
  const char* text = std::getenv(name);
  return text && absl::SimpleAtoi(text, &value) ? value : otherwise;
}

int64_t DrawSize(Random& random) {
  return std::array{1, 2, 3, 5, 7, 8, 13, 16, 17, 31, 40}[random.Below(11)];
}

absl::StatusOr<Workload> DrawOddOp(Random& random) {
  const std::string spelling = DrawSides(random);
  return ParseWorkload(spelling, kOddOps[random.Below(std::size(kOddOps))]);
}

absl::StatusOr<Workload> DrawConversions(Random& random) {
  std::string spelling = DrawSides(random);
  for (const char* field : {",from=", ",to="}) absl::StrAppend(&spelling, field, DrawDtype(random));
  return ParseWorkload(spelling, kConversions);
}

}  // namespace kdyno
