#include "core/base/text.h"

#include <utf8_validity.h>

#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "core/base/api_limits.h"

namespace kdyno {

std::string FormatSeconds(double seconds) {
  // Anything from here up would print as 1e+03.
  constexpr double kRoundsToThousand = 999.5;
  double value = seconds * 1e9;
  for (const char* unit : {"ns", "us", "ms", "s"}) {
    if (value < kRoundsToThousand) return absl::StrFormat("%.3g %s", value, unit);
    value /= 1000;
  }
  return absl::StrFormat("%.0f s", seconds);
}

absl::StatusOr<double> ParseSeconds(std::string_view flag, std::string_view text) {
  double seconds = NAN;
  if (absl::Duration duration; absl::ParseDuration(text, &duration)) {
    seconds = absl::ToDoubleSeconds(duration);
  } else if (!absl::SimpleAtod(text, &seconds)) {
    seconds = NAN;
  }
  if (seconds >= 0 && seconds <= kMaxSeconds) return seconds;
  return absl::InvalidArgumentError(
      absl::StrCat(flag, " ", text, ": write a time of up to a year, like 500ms, 10s or 2m"));
}

std::string FormatBytes(int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return absl::StrFormat("%g %s", std::round(value * 10) / 10, kUnits[unit]);
}

absl::StatusOr<int64_t> ParseBytes(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  std::string_view number = lower;
  if (!absl::ConsumeSuffix(&number, "ib")) absl::ConsumeSuffix(&number, "b");
  double scale = 1;
  if (const size_t power =
          number.empty() ? std::string_view::npos : std::string_view("kmgt").find(number.back());
      power != std::string_view::npos) {
    scale = std::pow(1024, power + 1);
    number.remove_suffix(1);
  }
  if (double value;
      absl::SimpleAtod(number, &value) && value * scale >= 1 && value * scale < 0x1p62) {
    return static_cast<int64_t>(value * scale);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not a size: write it like 512M or 2G"));
}

std::string ToValidUtf8(std::string_view bytes) {
  std::string text;
  while (true) {
    const size_t valid = utf8_range::SpanStructurallyValid(bytes);
    text.append(bytes.substr(0, valid));
    if (valid == bytes.size()) return text;
    text.push_back('?');
    bytes.remove_prefix(valid + 1);
  }
}

}  // namespace kdyno
