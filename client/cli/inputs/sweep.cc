#include "client/cli/inputs/sweep.h"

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

constexpr size_t kMaxNames = 256;
// Each candidate holds its own definitions, several times over, and sends them to the coordinator.
constexpr size_t kMaxDefinitionBytes = 16 << 20;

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

// Every combination of the values of -D, none of which is made until it is asked for.
class Combinations {
 public:
  static absl::StatusOr<Combinations> Of(std::span<const std::string> defines) {
    if (defines.size() > kMaxNames) {
      return absl::InvalidArgumentError(absl::StrCat("there are ", defines.size(),
                                                     " -D names, and the limit is ", kMaxNames,
                                                     ": put the constant ones in a header"));
    }
    Combinations all;
    std::set<std::string> names;
    for (const std::string& define : defines) {
      KDYNO_ASSIGN_OR_RETURN(Defines choices, ChoicesOf(define, names));
      KDYNO_RETURN_IF_ERROR(CheckCandidateCount(all.size_ * choices.size()));
      all.bytes_ *= choices.size();
      for (const std::string& choice : choices) all.bytes_ += all.size_ * choice.size();
      all.size_ *= choices.size();
      all.choices_.push_back(std::move(choices));
    }
    return all;
  }

  size_t size() const { return size_; }
  size_t bytes() const { return bytes_; }  // Of all their definitions.

  Defines operator[](size_t index) const {
    Defines combination(choices_.size());
    for (size_t i = choices_.size(); i-- > 0; index /= choices_[i].size()) {
      combination[i] = choices_[i][index % choices_[i].size()];
    }
    return combination;
  }

 private:
  std::vector<Defines> choices_;
  size_t size_ = 1;
  size_t bytes_ = 0;
};

bool IsSwept(const std::string& file) {
  return KindOfFile(file).value_or(FileKind::kPrebuilt) != FileKind::kPrebuilt;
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

absl::Status CheckCandidateCount(size_t count) {
  if (count <= kMaxFuturesPerCall) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the sweep has over ", kMaxFuturesPerCall,
                                                 " candidates: give fewer values, or split it"));
}

absl::StatusOr<Sweep> ExpandSweep(std::span<const std::string> files,
                                  std::span<const std::string> defines) {
  KDYNO_ASSIGN_OR_RETURN(const Combinations combinations, Combinations::Of(defines));
  const size_t swept = std::ranges::count_if(files, IsSwept);
  KDYNO_RETURN_IF_ERROR(CheckCandidateCount(swept * combinations.size() + files.size() - swept));
  if (swept * combinations.bytes() > kMaxDefinitionBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the -D values of all candidates take over ", FormatBytes(kMaxDefinitionBytes),
                     ": put the constant ones in a header, or split the sweep"));
  }
  const FileNames names(files);
  const Combinations no_defines;

  Sweep sweep = {.first_defines = combinations[0]};
  for (size_t i = 0; i < files.size(); ++i) {
    const std::filesystem::path file = files[i];
    const Combinations& own = IsSwept(files[i]) ? combinations : no_defines;
    for (size_t n = 0; n < own.size(); ++n) {
      Defines combination = own[n];
      std::string name = names.Of(file);
      for (const std::string& define : combination) absl::StrAppend(&name, " ", define);
      sweep.candidates.push_back({ToValidUtf8(name), {file, std::move(combination)}, i});
    }
  }
  return sweep;
}

}  // namespace kdyno
