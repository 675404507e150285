#include "client/cli/inputs/expression.h"

#include <algorithm>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// Bounds the parser's recursion.
constexpr size_t kMaxLength = 1000;
// Values that each use the next one twice would double with every -D.
constexpr size_t kMaxSubstitutedBytes = 64 << 10;
// From the loosest to the tightest.
constexpr std::string_view kOperators[] = {"<< >>", "+ -", "* / %"};

// Takes a name or a number from the front of `text`.
std::string_view TakeWord(std::string_view& text) {
  const size_t size =
      std::ranges::find_if(text, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; }) -
      text.begin();
  return std::exchange(text, text.substr(size)).substr(0, size);
}

absl::StatusOr<int64_t> Apply(std::string_view op, absl::int128 a, absl::int128 b) {
  if (b == 0 && (op == "/" || op == "%" || op == "cdiv")) {
    return absl::InvalidArgumentError("it divides by zero");
  }
  if ((op == "<<" || op == ">>") && (b < 0 || b > 62)) {
    return absl::InvalidArgumentError("a shift must be from 0 to 62");
  }
  absl::int128 result;
  if (op == "+") result = a + b;
  if (op == "-") result = a - b;
  if (op == "*") result = a * b;
  if (op == "/") result = a / b;
  if (op == "%") result = a % b;
  if (op == "<<") result = a * (int64_t{1} << static_cast<int>(b));
  if (op == ">>") result = a >> static_cast<int>(b);
  if (op == "cdiv") result = a / b + (a % b != 0 && (a < 0) == (b < 0) ? 1 : 0);
  if (op == "min") result = std::min(a, b);
  if (op == "max") result = std::max(a, b);
  if (result < INT64_MIN || result > INT64_MAX) return absl::InvalidArgumentError("it overflows");
  return static_cast<int64_t>(result);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  // Reads through `end`, or with an empty one to the end of the text.
  absl::StatusOr<std::vector<int64_t>> List(std::string_view end) {
    std::vector<int64_t> values;
    do {
      KDYNO_ASSIGN_OR_RETURN(values.emplace_back(), Binary(0));
    } while (Take(","));
    if (end.empty() ? !rest_.empty() : !Take(end)) {
      return Expected(end.empty() ? "an operator or a comma" : "')'");
    }
    return values;
  }

 private:
  absl::StatusOr<int64_t> Binary(size_t level) {
    if (level == std::size(kOperators)) return Operand();
    const std::vector<std::string_view> operators = absl::StrSplit(kOperators[level], ' ');
    KDYNO_ASSIGN_OR_RETURN(int64_t value, Binary(level + 1));
    while (true) {
      const auto op = std::ranges::find_if(operators, [&](auto token) { return Take(token); });
      if (op == operators.end()) return value;
      KDYNO_ASSIGN_OR_RETURN(const int64_t right, Binary(level + 1));
      KDYNO_ASSIGN_OR_RETURN(value, Apply(*op, value, right));
    }
  }

  absl::StatusOr<int64_t> Operand() {
    if (Take("-")) {
      KDYNO_ASSIGN_OR_RETURN(const int64_t value, Operand());
      return Apply("-", 0, value);
    }
    const std::string_view word = TakeWord(rest_);
    if (word.empty() || word == "cdiv" || word == "min" || word == "max") {
      if (!Take("(")) return Expected(word.empty() ? "a number or a name" : "'('");
      KDYNO_ASSIGN_OR_RETURN(const std::vector<int64_t> values, List(")"));
      if (values.size() != (word.empty() ? 1 : 2)) {
        return absl::InvalidArgumentError(word.empty() ? "brackets hold one value"
                                                       : absl::StrCat(word, " takes two values"));
      }
      return word.empty() ? values[0] : Apply(word, values[0], values[1]);
    }
    if (!absl::ascii_isdigit(word[0])) {
      return absl::InvalidArgumentError(absl::StrCat(word, " has no value: give it one with -D"));
    }
    // A -D value may be written for C, as 32u is.
    const std::string_view digits = word.substr(0, word.find_last_not_of("uUlL") + 1);
    if (int64_t value; digits.starts_with("0x") ? absl::SimpleHexAtoi(digits, &value)
                                                : absl::SimpleAtoi(digits, &value)) {
      return value;
    }
    return absl::InvalidArgumentError(absl::StrCat(word, " is not a 64-bit integer"));
  }

  bool Take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  absl::Status Expected(std::string_view what) const {
    return absl::InvalidArgumentError(absl::StrCat(
        "expected ", what, rest_.empty() ? " at the end" : absl::StrCat(" at '", rest_, "'")));
  }

  std::string_view rest_;
};

class Substituter {
 public:
  explicit Substituter(std::span<const std::string> defines)
      : defines_(defines), in_use_(defines.size()) {}

  absl::Status Append(std::string_view text, std::string& result) {
    bytes_ += text.size();
    if (bytes_ > kMaxSubstitutedBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("with the values of -D it takes over ", kMaxSubstitutedBytes >> 10, " KiB"));
    }
    while (!text.empty()) {
      const std::string_view word = TakeWord(text);
      if (word.empty()) {
        result += std::exchange(text, text.substr(1))[0];
      } else {
        KDYNO_RETURN_IF_ERROR(AppendWord(word, result));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status AppendWord(std::string_view word, std::string& result) {
    const size_t index =
        std::ranges::find(defines_, word,
                          [](std::string_view one) { return one.substr(0, one.find('=')); }) -
        defines_.begin();
    if (index == defines_.size() || in_use_[index]) {
      result += word;
      return absl::OkStatus();
    }
    const std::string_view define = defines_[index];
    in_use_[index] = true;
    KDYNO_RETURN_IF_ERROR(Append(define == word ? "1" : define.substr(word.size() + 1), result));
    in_use_[index] = false;
    return absl::OkStatus();
  }

  std::span<const std::string> defines_;
  std::vector<bool> in_use_;  // A value may use the other names, but not its own.
  size_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::string> Substitute(std::string_view text,
                                       std::span<const std::string> defines) {
  std::string result;
  KDYNO_RETURN_IF_ERROR(Substituter(defines).Append(text, result));
  return result;
}

absl::StatusOr<std::vector<int64_t>> EvaluateIntegers(std::string_view text,
                                                      std::span<const std::string> defines) {
  KDYNO_ASSIGN_OR_RETURN(const std::string plain, Substitute(text, defines));
  if (plain.size() > kMaxLength) {
    return absl::InvalidArgumentError(absl::StrCat("it is too long: with the values of -D it has ",
                                                   plain.size(), " characters, and the limit is ",
                                                   kMaxLength));
  }
  return Parser(plain).List("");
}

}  // namespace kdyno
