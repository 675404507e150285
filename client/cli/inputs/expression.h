// Flags whose values may use the names that -D defines. Each of `defines` is NAME or NAME=VALUE.
#ifndef KDYNO_CLIENT_CLI_INPUTS_EXPRESSION_H_
#define KDYNO_CLIENT_CLI_INPUTS_EXPRESSION_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kdyno {

// `text` with the value of each name in its place, as the preprocessor would leave it.
absl::StatusOr<std::string> Substitute(std::string_view text, std::span<const std::string> defines);

// The values of integer expressions between commas. They have C's + - * / % << >> and brackets,
// and cdiv(a, b), which rounds up, min(a, b) and max(a, b).
absl::StatusOr<std::vector<int64_t>> EvaluateIntegers(std::string_view text,
                                                      std::span<const std::string> defines);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_EXPRESSION_H_
