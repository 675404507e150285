#include "core/op/notation/lexer.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/base/status_macros.h"

namespace kdyno::notation {
namespace {

constexpr size_t kMaxWordSize = 64;
constexpr std::array<std::string_view, 9> kPairs = {
    "+=", "<=", ">=", "==", "!=", "&&", "||", "<<", ">>"};
constexpr std::string_view kSingles = "+-*/%<>=!&?:,;()[]";

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Takes trailing letters too, so that "2n" is one bad number.
std::string_view LeadingNumber(std::string_view text) {
  size_t size = 1;
  for (; size < text.size(); ++size) {
    const char c = text[size];
    const bool signs_exponent =
        (c == '-' || c == '+') && absl::ascii_tolower(text[size - 1]) == 'e';
    if (!IsWordCharacter(c) && c != '.' && !signs_exponent) break;
  }
  return text.substr(0, size);
}

absl::StatusOr<Token> LeadingToken(const Source& source, std::string_view rest) {
  const char first = rest[0];
  if (absl::ascii_isdigit(first) || first == '.') {
    const std::string_view text = LeadingNumber(rest);
    if (std::ranges::all_of(text, absl::ascii_isdigit)) return Token{Token::Kind::kInteger, text};
    if (double value; text.find_first_of("xX") == text.npos && absl::SimpleAtod(text, &value)) {
      return Token{Token::Kind::kReal, text};
    }
    return source.Error(text, "this is not a number: write one as 3, 0.5 or 1e-5");
  }
  if (IsWordCharacter(first)) {
    return Token{Token::Kind::kName,
                 {rest.begin(), std::ranges::find_if_not(rest, IsWordCharacter)}};
  }
  if (rest.starts_with("//")) {
    return source.Error(rest, "a comment starts with '#', and in a subscript '/' rounds down");
  }
  if (std::ranges::count(kPairs, rest.substr(0, 2)) > 0) {
    return Token{Token::Kind::kSymbol, rest.substr(0, 2)};
  }
  if (kSingles.find(first) != kSingles.npos) return Token{Token::Kind::kSymbol, rest.substr(0, 1)};
  if (absl::ascii_isgraph(first)) return source.Error(rest, "unexpected '", rest.substr(0, 1), "'");
  return source.Error(rest, "unexpected character: write UTF-8, and only ASCII outside comments");
}

}  // namespace

absl::StatusOr<std::vector<Token>> Tokenize(const Source& source) {
  std::vector<Token> tokens;
  std::string_view rest = source.text;
  std::string_view end = rest.substr(0, 0);
  bool starts_line = true;
  while (!rest.empty()) {
    if (rest[0] == '#') {
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
    } else if (absl::ascii_isspace(rest[0])) {
      starts_line |= rest[0] == '\n';
      rest.remove_prefix(1);
    } else {
      KDYNO_ASSIGN_OR_RETURN(Token token, LeadingToken(source, rest));
      if (token.text.size() > kMaxWordSize) {
        return source.Error(rest, "a name or a number has at most ", kMaxWordSize, " characters");
      }
      token.starts_line = std::exchange(starts_line, false);
      tokens.push_back(token);
      rest.remove_prefix(token.text.size());
      end = rest.substr(0, 0);
    }
  }
  tokens.push_back({Token::Kind::kEnd, end, true});
  return tokens;
}

}  // namespace kdyno::notation
