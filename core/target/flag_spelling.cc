#include "core/target/flag_spelling.h"

#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/target/tags.h"
#include "core/target/target_kind.h"

namespace kdyno {
namespace {

// Splits at white space outside quotes, and drops the quotes.
absl::StatusOr<StringList> SplitWords(std::string_view text) {
  StringList words;
  bool in_word = false;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && absl::ascii_isspace(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return absl::InvalidArgumentError("a quote is never closed");
  return words;
}

// A negative number is a value, so that it is refused as one.
bool IsFlag(std::string_view word) {
  return word.size() > 1 && word.front() == '-' && !absl::ascii_isdigit(word[1]);
}

// `spec` is null for `feature.*`, whose values have the type that they look like.
OptionValue Typed(const OptionSpec* spec, std::string text) {
  if (spec && (spec->type == OptionType::kString || spec->type == OptionType::kList)) return text;
  if (int64_t number; absl::SimpleAtoi(text, &number)) return number;
  const bool takes_bool = !spec || spec->type == OptionType::kBool;
  if (bool truth; takes_bool && absl::SimpleAtob(text, &truth)) return truth;
  return text;
}

const TargetKind* KindOfTag(std::string_view name) {
  const auto tag = TargetTags().find(name);
  if (tag == TargetTags().end()) return nullptr;
  return FindTargetKind(OptionOrZero<std::string>(tag->second, "kind"));
}

// A Linux triple stands for the llvm target that has it.
void ExpandTriple(StringList& words) {
  const std::string head = absl::AsciiStrToLower(words.front());
  // `cuda` alone is also the name of a system.
  if (head.find('-') == std::string::npos) return;
  if (absl::StrContains(head, '/') || !absl::StrContains(head, "-linux")) return;
  words.front() = "llvm";
  words.insert(words.begin() + 1, "-mtriple=" + head);
}

}  // namespace

absl::StatusOr<TargetOptions> OptionsFromFlags(std::string_view text) {
  KDYNO_ASSIGN_OR_RETURN(StringList words, SplitWords(text));
  if (words.empty()) return TargetOptions{};
  ExpandTriple(words);

  const std::string head = absl::AsciiStrToLower(words.front());
  const bool is_tag = head.find('/') != std::string::npos;
  const TargetKind* kind = is_tag ? KindOfTag(head) : FindTargetKind(head);
  TargetOptions options = {{is_tag ? "tag" : "kind", head}};
  if (kind == nullptr) return options;

  for (size_t i = 1; i < words.size(); ++i) {
    if (!IsFlag(words[i])) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", words[i], "' is not an option: write -NAME=VALUE"));
    }
    const std::string flag = words[i].substr(words[i].starts_with("--") ? 2 : 1);
    const size_t equals = flag.find('=');
    const std::string name = flag.substr(0, equals);
    const OptionSpec* spec = FindOptionSpec(*kind, absl::AsciiStrToLower(name));

    OptionValue value = true;
    if (equals != std::string::npos) {
      value = Typed(spec, flag.substr(equals + 1));
    } else if (i + 1 < words.size() && !IsFlag(words[i + 1])) {
      value = Typed(spec, words[++i]);
    } else if (spec && spec->type != OptionType::kBool) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", name, "' needs a value: write -", name, "=VALUE"));
    }
    if (!options.emplace(name, std::move(value)).second) {
      return absl::InvalidArgumentError(absl::StrCat("'", name, "' is given twice: keep one"));
    }
  }
  return options;
}

}  // namespace kdyno
