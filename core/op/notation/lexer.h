// Cuts a definition into tokens.
#ifndef KDYNO_CORE_OP_NOTATION_LEXER_H_
#define KDYNO_CORE_OP_NOTATION_LEXER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/op/notation/source.h"

namespace kdyno::notation {

struct Token {
  enum class Kind : uint8_t { kName, kInteger, kReal, kSymbol, kEnd };

  Kind kind;
  std::string_view text;  // A part of the source, which makes it the token's place too.
  bool starts_line = false;
};

// The last token is kEnd.
absl::StatusOr<std::vector<Token>> Tokenize(const Source& source);

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_LEXER_H_
