#include "client/cli/sweep.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/api_limits.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

using Defines = std::vector<std::string>;

absl::Status TooMany() {
  return absl::InvalidArgumentError(absl::StrCat("the sweep has over ", kMaxFuturesPerCall,
                                                 " candidates: give fewer values, or split it"));
}

std::vector<std::string> SplitValues(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  bool quoted = false;
  for (const char c : text) {
    if (c == '"') quoted = !quoted;
    if (!quoted && absl::StrContains("([{", c)) ++depth;
    if (!quoted && absl::StrContains(")]}", c)) --depth;
    if (c == ',' && depth == 0 && !quoted) {
      values.emplace_back();
    } else {
      values.back() += c;
    }
  }
  for (std::string& value : values) absl::StripAsciiWhitespace(&value);
  return values;
}

// The definitions among which one -D chooses.
absl::StatusOr<Defines> ChoicesOf(const std::string& define, std::set<std::string>& names) {
  const auto refuse = [&](std::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("-D ", define, ": ", why));
  };
  const size_t equals = define.find('=');
  const std::string name(absl::StripAsciiWhitespace(define.substr(0, equals)));
  // A macro's parameters may follow its name.
  const std::string_view identifier = std::string_view(name).substr(0, name.find('('));
  if (identifier.empty() || absl::ascii_isdigit(identifier[0]) ||
      !std::ranges::all_of(identifier, [](char c) { return absl::ascii_isalnum(c) || c == '_'; })) {
    return refuse("write NAME=V1,V2, as in TILE=16,32");
  }
  if (!names.insert(name).second) return refuse("give each name once, as in NAME=V1,V2");
  if (equals == std::string::npos) return Defines{name};
  Defines choices = SplitValues(define.substr(equals + 1));
  for (std::string& choice : choices) {
    if (choice.empty() && choices.size() > 1) return refuse("a value is empty: drop its comma");
    choice = absl::StrCat(name, "=", choice);
  }
  return choices;
}

absl::StatusOr<std::vector<Defines>> Combinations(std::span<const std::string> defines) {
  std::vector<Defines> combinations(1);
  std::set<std::string> names;
  for (const std::string& define : defines) {
    KDYNO_ASSIGN_OR_RETURN(const Defines choices, ChoicesOf(define, names));
    if (combinations.size() * choices.size() > kMaxFuturesPerCall) return TooMany();
    for (const Defines& start : std::exchange(combinations, {})) {
      for (const std::string& choice : choices) combinations.emplace_back(start).push_back(choice);
    }
  }
  return combinations;
}

}  // namespace

FileNames::FileNames(std::span<const std::string> files) {
  for (const std::string& file : files) {
    files_by_name_[std::filesystem::path(file).filename()].insert(file);
  }
}

std::string FileNames::Of(const std::filesystem::path& file) const {
  const bool name_tells = file.has_filename() && files_by_name_.at(file.filename()).size() == 1;
  return ToValidUtf8((name_tells ? file.filename() : file).native());
}

absl::StatusOr<Sweep> ExpandSweep(std::span<const std::string> files,
                                  std::span<const std::string> defines) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Defines> combinations, Combinations(defines));
  const std::vector<Defines> no_defines(1);
  const FileNames names(files);

  Sweep sweep = {.first_defines = combinations[0]};
  for (size_t i = 0; i < files.size(); ++i) {
    const std::filesystem::path file = files[i];
    const bool is_swept = KindOfFile(file).value_or(FileKind::kPrebuilt) != FileKind::kPrebuilt;
    for (const Defines& combination : is_swept ? combinations : no_defines) {
      std::string name = names.Of(file);
      for (const std::string& define : combination) absl::StrAppend(&name, " ", define);
      sweep.candidates.push_back({ToValidUtf8(name), {file, combination}, i});
    }
    if (sweep.candidates.size() > kMaxFuturesPerCall) return TooMany();
  }
  return sweep;
}

}  // namespace kdyno
