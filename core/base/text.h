// Text for people.
#ifndef KDYNO_CORE_BASE_TEXT_H_
#define KDYNO_CORE_BASE_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace kdyno {

// Three significant digits and a unit: "41.2 us", "10 s".
std::string FormatSeconds(double seconds);

// Reads "500ms", "2m" or a bare number of seconds. An error names `flag`.
absl::StatusOr<double> ParseSeconds(std::string_view flag, std::string_view text);

// "512 B", "1.5 GiB".
std::string FormatBytes(int64_t bytes);

// Reads "2G", "512MiB" or "4096". Units are powers of 1024.
absl::StatusOr<int64_t> ParseBytes(std::string_view text);

// Replaces each byte that is not part of valid UTF-8 with '?'. A message with such a byte in a
// string field does not parse, so text from kernels, compilers and file names must pass this.
std::string ToValidUtf8(std::string_view bytes);

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_TEXT_H_
