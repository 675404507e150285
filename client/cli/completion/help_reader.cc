#include "client/cli/completion/help_reader.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace kdyno {
namespace {

// A line that is indented so far goes on with a description.
constexpr size_t kDescriptionIndent = 20;

bool IsPlaceholder(std::string_view word) {
  return absl::StrContains(word, '|') || std::ranges::none_of(word, absl::ascii_islower);
}

void Describe(std::string_view words, Flag& flag) {
  absl::StrAppend(&flag.help, flag.help.empty() ? "" : " ", absl::StripAsciiWhitespace(words));
}

// From "-o,  --output FILE [default]   Description".
Flag ReadFlag(std::string_view line) {
  Flag flag;
  const auto take_word = [&] {
    line = absl::StripLeadingAsciiWhitespace(line);
    const std::string_view word = line.substr(0, line.find(' '));
    line.remove_prefix(word.size());
    return word;
  };
  do {
    flag.names += take_word();
  } while (flag.names.ends_with(',') && !line.empty());

  const size_t gap = std::min(line.find("  "), line.size());
  const std::string_view rest = line;
  if (const std::string_view word = take_word(); gap > 0 && IsPlaceholder(word)) {
    flag.placeholder = word;
    Describe(rest.substr(gap), flag);
  } else {
    Describe(rest, flag);
  }
  return flag;
}

}  // namespace

CommandSpec ReadHelp(std::string_view help) {
  CommandSpec command;
  std::vector<Flag> flags;
  std::string_view heading;
  for (const std::string_view line : absl::StrSplit(help, '\n', absl::SkipWhitespace())) {
    const size_t indent = line.find_first_not_of(' ');
    const std::string_view text = line.substr(indent);
    if (indent == 0) {
      heading = line;
      if (heading.starts_with("Example")) break;
    } else if (indent >= kDescriptionIndent) {
      if (!flags.empty()) Describe(text, flags.back());
    } else if (heading == "POSITIONALS:") {
      command.operand = {Operand::kOptional, std::string(text.substr(0, text.find(' ')))};
    } else if (text.starts_with('-')) {
      flags.push_back(ReadFlag(text));
    }
  }
  command.groups.push_back({.flags = std::move(flags)});
  return command;
}

}  // namespace kdyno
