#include "core/op/notation/source.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "core/base/text.h"

namespace kdyno::notation {

absl::Status Source::At(std::string_view place, const absl::Status& status) const {
  if (status.ok()) return status;
  constexpr size_t kShownOnEachSide = 100;
  const std::string_view before = text.substr(0, place.data() - text.data());
  const size_t line_start = before.rfind('\n') + 1;
  const size_t column = before.size() - line_start;
  const size_t shown_before = std::min(column, kShownOnEachSide);

  std::string line(text.substr(before.size() - shown_before, shown_before + kShownOnEachSide));
  line = ToValidUtf8(line.substr(0, line.find('\n')));
  std::ranges::replace_if(line, [](char c) { return c != '\t' && absl::ascii_iscntrl(c); }, '?');
  // Tabs stay, so that the caret lines up however wide they are.
  std::string indent = line.substr(0, shown_before);
  std::ranges::replace_if(indent, [](char c) { return c != '\t'; }, ' ');

  return {status.code(),
          absl::StrCat(name, ":", std::ranges::count(before, '\n') + 1, ":", column + 1, ": ",
                       status.message(), "\n  ", line, "\n  ", indent, "^")};
}

}  // namespace kdyno::notation
