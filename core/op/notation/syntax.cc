#include "core/op/notation/syntax.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "core/base/status_macros.h"
#include "core/op/notation/lexer.h"

namespace kdyno::notation {
namespace {

using Kind = Syntax::Kind;

constexpr size_t kMaxSourceBytes = 64 << 10;
constexpr size_t kMaxStages = 128;
constexpr int kMaxNodes = 2000;
constexpr int kMaxDepth = 100;

constexpr std::array<std::string_view, 5> kKeywords = {"param", "let", "input", "output", "for"};

struct Operator {
  std::string_view text;
  int precedence;
  Kind kind;
};

constexpr std::array<Operator, 16> kOperators = {{
    {"||", 1, Kind::kOr},
    {"&&", 2, Kind::kAnd},
    {"<", 3, Kind::kCompare},
    {"<=", 3, Kind::kCompare},
    {">", 3, Kind::kCompare},
    {">=", 3, Kind::kCompare},
    {"==", 3, Kind::kCompare},
    {"!=", 3, Kind::kCompare},
    {"&", 4, Kind::kArithmetic},
    {"<<", 5, Kind::kArithmetic},
    {">>", 5, Kind::kArithmetic},
    {"+", 6, Kind::kArithmetic},
    {"-", 6, Kind::kArithmetic},
    {"*", 7, Kind::kArithmetic},
    {"/", 7, Kind::kArithmetic},
    {"%", 7, Kind::kArithmetic},
}};

std::optional<Reducer> ExtremeOf(const Token& token) {
  if (absl::EqualsIgnoreCase(token.text, "max")) return Reducer::kMax;
  if (absl::EqualsIgnoreCase(token.text, "min")) return Reducer::kMin;
  return std::nullopt;
}

class Parser {
 public:
  Parser(const Source& source, std::vector<Token> tokens)
      : source_(source), tokens_(std::move(tokens)) {}

  absl::StatusOr<Definition> ParseDefinition() && {
    while (next().kind != Token::Kind::kEnd) {
      if (Accept(";")) continue;
      KDYNO_RETURN_IF_ERROR(ParseStatement());
      if (!next().starts_line && !Accept(";")) return Expected("an operator or a new line");
    }
    if (definition_.stages.empty()) return Expected("a stage, as in C[i, j] += A[i, k] * B[k, j]");
    return std::move(definition_);
  }

 private:
  const Token& next() const { return tokens_[position_]; }

  bool Accept(std::string_view text) {
    if (next().text != text) return false;
    ++position_;
    return true;
  }

  // `Input` may also name a tensor, so in other letter case it counts only where no name could
  // stand: before another name on its line, unless that starts `max=` or `min=`.
  bool AcceptKeyword(std::string_view keyword) {
    if (Accept(keyword)) return true;
    if (!absl::EqualsIgnoreCase(next().text, keyword)) return false;
    const Token& after = tokens_[position_ + 1];
    if (after.kind != Token::Kind::kName || after.starts_line ||
        (ExtremeOf(after) && tokens_[position_ + 2].text == "=")) {
      return false;
    }
    ++position_;
    return true;
  }

  absl::Status Expected(std::string_view what) const {
    if (next().kind == Token::Kind::kEnd) return source_.Error(next().text, "expected ", what);
    return source_.Error(next().text, "expected ", what, ", not '", next().text, "'");
  }

  absl::Status Expect(std::string_view text) {
    return Accept(text) ? absl::OkStatus() : Expected(absl::StrCat("'", text, "'"));
  }

  absl::StatusOr<std::string_view> ParseName(std::string_view what) {
    if (next().kind != Token::Kind::kName) return Expected(what);
    if (std::ranges::count(kKeywords, next().text) > 0) {
      return Expected(absl::StrCat(what, " (this word is reserved)"));
    }
    return tokens_[position_++].text;
  }

  // Items with commas between them. With a `closer` there may be none.
  template <typename T, typename ParseItem>
  absl::Status ParseList(std::vector<T>& items, std::string_view closer, ParseItem parse_item) {
    do {
      if (!closer.empty() && Accept(closer)) return absl::OkStatus();
      KDYNO_ASSIGN_OR_RETURN(T item, parse_item());
      items.push_back(std::move(item));
    } while (Accept(","));
    if (closer.empty() || Accept(closer)) return absl::OkStatus();
    return Expected(absl::StrCat("',' or '", closer, "'"));
  }

  absl::Status ParseExpressions(std::vector<Syntax>& items, std::string_view closer) {
    return ParseList(items, closer, [&] { return ParseExpression(); });
  }

  absl::Status ParseBindings(std::vector<Binding>& items, std::string_view sign,
                             std::string_view closer = {}) {
    return ParseList(items, closer, [&]() -> absl::StatusOr<Binding> {
      Binding binding;
      KDYNO_ASSIGN_OR_RETURN(binding.name, ParseName(sign == "<" ? "an index's name" : "a name"));
      if (Accept(sign)) {
        KDYNO_ASSIGN_OR_RETURN(binding.value, ParseExpression());
      }
      return binding;
    });
  }

  absl::Status ParseStatement() {
    if (AcceptKeyword("param")) return ParseBindings(definition_.parameters, "=");
    if (AcceptKeyword("let")) return ParseBindings(definition_.lets, "=");
    if (AcceptKeyword("input"))
      return ParseList(definition_.inputs, {}, [&] { return ParseInput(); });
    if (AcceptKeyword("output")) {
      return ParseList(definition_.outputs, {}, [&] { return ParseName("a stage's name"); });
    }
    if (definition_.stages.size() == kMaxStages) {
      return source_.Error(next().text, "a definition has at most ", kMaxStages, " stages");
    }
    KDYNO_ASSIGN_OR_RETURN(StageSyntax stage, ParseStage());
    definition_.stages.push_back(std::move(stage));
    return absl::OkStatus();
  }

  absl::StatusOr<InputSyntax> ParseInput() {
    InputSyntax input;
    KDYNO_ASSIGN_OR_RETURN(input.name, ParseName("an input's name"));
    if (!Accept(":")) return Expected("':' and a type, as in input A: f32[m, k]");
    KDYNO_ASSIGN_OR_RETURN(input.dtype, ParseName("a dtype"));
    if (Accept("[")) KDYNO_RETURN_IF_ERROR(ParseExpressions(input.shape, "]"));
    return input;
  }

  absl::StatusOr<StageSyntax> ParseStage() {
    StageSyntax stage;
    KDYNO_ASSIGN_OR_RETURN(stage.name, ParseName("a stage, or param, let, input or output"));
    if (Accept("[")) KDYNO_RETURN_IF_ERROR(ParseBindings(stage.axes, "<", "]"));
    if (Accept("+=")) {
      stage.reducer = Reducer::kSum;
    } else {
      stage.reducer = ExtremeOf(next());
      if (stage.reducer) ++position_;
      if (!Accept("=")) return Expected("'=', '+=', 'max=' or 'min='");
    }
    KDYNO_ASSIGN_OR_RETURN(stage.value, ParseExpression());
    if (AcceptKeyword("for")) KDYNO_RETURN_IF_ERROR(ParseBindings(stage.reduction_axes, "<"));
    return stage;
  }

  absl::Status TooLarge(std::string_view place) const {
    return source_.Error(place, "this expression is too long or too deep, with over ", kMaxNodes,
                         " terms or ", kMaxDepth, " levels: cut it into stages");
  }

  template <typename... Operands>
  absl::StatusOr<Syntax> Node(Kind kind, std::string_view text, Operands... operands) const {
    Syntax node{kind, text};
    (node.operands.push_back(std::move(operands)), ...);
    return Measured(std::move(node));
  }

  absl::StatusOr<Syntax> Measured(Syntax node) const {
    for (const Syntax& operand : node.operands) {
      node.nodes += operand.nodes;
      node.depth = std::max(node.depth, operand.depth + 1);
    }
    if (node.nodes > kMaxNodes || node.depth > kMaxDepth) return TooLarge(node.text);
    return node;
  }

  absl::StatusOr<Syntax> Nested(absl::FunctionRef<absl::StatusOr<Syntax>()> parse) {
    if (++nesting_ > kMaxDepth) return TooLarge(next().text);
    absl::StatusOr<Syntax> syntax = parse();
    --nesting_;
    return syntax;
  }

  absl::StatusOr<Syntax> ParseExpression() {
    return Nested([&]() -> absl::StatusOr<Syntax> {
      KDYNO_ASSIGN_OR_RETURN(Syntax condition, ParseBinary(1));
      const std::string_view place = next().text;
      if (!Accept("?")) return condition;
      KDYNO_ASSIGN_OR_RETURN(Syntax yes, ParseExpression());
      KDYNO_RETURN_IF_ERROR(Expect(":"));
      KDYNO_ASSIGN_OR_RETURN(Syntax no, ParseExpression());
      return Node(Kind::kConditional, place, std::move(condition), std::move(yes), std::move(no));
    });
  }

  absl::StatusOr<Syntax> ParseBinary(int least_precedence) {
    KDYNO_ASSIGN_OR_RETURN(Syntax left, ParseOperand());
    std::optional<Syntax> compared;  // `a <= b < c` is `a <= b && b < c`.
    while (true) {
      const std::string_view text = next().text;
      const auto* found = std::ranges::find(kOperators, text, &Operator::text);
      if (found == kOperators.end() || found->precedence < least_precedence) return left;
      ++position_;
      KDYNO_ASSIGN_OR_RETURN(Syntax right, ParseBinary(found->precedence + 1));
      Kind kind = found->kind;
      if (kind == Kind::kCompare) {
        if (std::optional<Syntax> middle = std::exchange(compared, right)) {
          KDYNO_ASSIGN_OR_RETURN(right, Node(kind, text, *std::move(middle), std::move(right)));
          kind = Kind::kAnd;
        }
      }
      KDYNO_ASSIGN_OR_RETURN(left, Node(kind, text, std::move(left), std::move(right)));
    }
  }

  absl::StatusOr<Syntax> ParseOperand() {
    const Token token = next();
    if (Accept("-") || Accept("!")) {
      KDYNO_ASSIGN_OR_RETURN(Syntax operand, Nested([&] { return ParseOperand(); }));
      return Node(token.text == "-" ? Kind::kNegate : Kind::kNot, token.text, std::move(operand));
    }
    if (Accept("(")) {
      KDYNO_ASSIGN_OR_RETURN(Syntax inner, ParseExpression());
      KDYNO_RETURN_IF_ERROR(Expect(")"));
      return inner;
    }
    if (token.kind == Token::Kind::kInteger || token.kind == Token::Kind::kReal) {
      ++position_;
      return Node(token.kind == Token::Kind::kReal ? Kind::kReal : Kind::kInteger, token.text);
    }
    Syntax node{.kind = Kind::kName};
    KDYNO_ASSIGN_OR_RETURN(node.text, ParseName("a value"));
    if (next().text == "[" || next().text == "(") {
      node.kind = tokens_[position_++].text == "[" ? Kind::kRead : Kind::kCall;
      KDYNO_RETURN_IF_ERROR(ParseExpressions(node.operands, node.kind == Kind::kRead ? "]" : ")"));
    }
    return Measured(std::move(node));
  }

  const Source& source_;
  const std::vector<Token> tokens_;
  size_t position_ = 0;
  int nesting_ = 0;
  Definition definition_;
};

}  // namespace

absl::StatusOr<Definition> Parse(const Source& source) {
  if (source.text.size() > kMaxSourceBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat(source.name, ": a definition has at most ", kMaxSourceBytes, " bytes"));
  }
  KDYNO_ASSIGN_OR_RETURN(std::vector<Token> tokens, Tokenize(source));
  return Parser(source, std::move(tokens)).ParseDefinition();
}

}  // namespace kdyno::notation
