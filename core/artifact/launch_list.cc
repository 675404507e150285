#include "core/artifact/launch_list.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace kdyno {
namespace {

constexpr std::string_view kTitle = "// kdyno launches, version ";
constexpr std::string_view kVersion = "1";

using Words = std::vector<std::string_view>;

// The number after the word at `position`, which must be `name`.
bool ReadField(const Words& words, size_t position, std::string_view name, int64_t least,
               int64_t most, int64_t& value) {
  return words[position] == name && absl::SimpleAtoi(words[position + 1], &value) &&
         value >= least && value <= most;
}

bool ReadLine(const Words& words, LaunchList& list) {
  if (words[1] == "workspace") {
    return words.size() == 4 &&
           ReadField(words, 2, "bytes", 0, INT64_MAX / 2, list.workspace_bytes);
  }
  if (words.size() != 9) return false;
  LaunchList::Launch& launch = list.launches.emplace_back(std::string(words[2]));
  return ReadField(words, 3, "blocks", 1, INT32_MAX, launch.blocks) &&
         ReadField(words, 5, "threads", 1, INT32_MAX, launch.threads) &&
         ReadField(words, 7, "shared", 0, INT32_MAX, launch.shared_bytes);
}

}  // namespace

bool LaunchList::IsAtStartOf(std::string_view ptx) {
  return absl::StripLeadingAsciiWhitespace(ptx).starts_with(kTitle);
}

absl::StatusOr<LaunchList> LaunchList::FromPtx(std::string_view ptx) {
  LaunchList list;
  std::optional<std::string_view> version;
  for (std::string_view line : absl::StrSplit(absl::StripLeadingAsciiWhitespace(ptx), '\n')) {
    line = absl::StripTrailingAsciiWhitespace(line);
    if (!version) {
      if (!absl::ConsumePrefix(&line, kTitle)) break;
      version = line;
      if (line == kVersion) continue;
      return absl::InvalidArgumentError(absl::StrCat("its list of launches has version ", line,
                                                     ", and this kdyno reads version ", kVersion,
                                                     ": upgrade it"));
    }
    const Words words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (words.empty()) continue;
    if (words.size() < 2 || (words[1] != "workspace" && words[1] != "launch")) break;
    if (!ReadLine(words, list)) {
      return absl::InvalidArgumentError(absl::StrCat("its list of launches is damaged: ", line));
    }
  }
  if (list.launches.empty()) return absl::InvalidArgumentError("it lists no launch");
  return list;
}

std::string LaunchList::ToPtx() const {
  std::string text = absl::StrCat(kTitle, kVersion, "\n// workspace bytes ", workspace_bytes, "\n");
  for (const auto& [entry, blocks, threads, shared_bytes] : launches) {
    absl::StrAppend(&text, "// launch ", entry, " blocks ", blocks, " threads ", threads,
                    " shared ", shared_bytes, "\n");
  }
  return text;
}

}  // namespace kdyno
