#include "client/cli/inputs/task_list.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iomanip>
#include <map>
#include <sstream>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/user_file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

absl::StatusOr<v1::Workload> ReadWorkloadMessage(std::string_view argument) {
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, ReadWorkload(argument));
  return MessageOf(workload);
}

namespace fs = std::filesystem;

// Before equal ones are merged, so that a list can name every layer of a network.
constexpr size_t kMaxListed = 10'000;
constexpr FileLimit kFileLimit = {4 << 20, "a list of workloads"};

constexpr char kLineForm[] =
    "write [NAME] WORKLOAD [WEIGHT], as in: qkv matmul:m=128,n=2304,k=768 12";

bool IsOwnOp(std::string_view word) {
  return absl::EndsWithIgnoreCase(word, ".op") || absl::StrContainsIgnoreCase(word, ".op:");
}

// A missing file counts if it looks like one, so that the error says that it is missing.
bool IsList(const std::string& operand) {
  if (IsOwnOp(operand)) return false;
  if (std::error_code error; fs::exists(operand, error)) return true;
  return !absl::StrContains(operand, ':') && operand.find_first_of("./") != std::string::npos;
}

// Up to any comment. Double quotes keep a path with blanks together.
absl::StatusOr<std::vector<std::string>> WordsOf(const std::string& line) {
  std::vector<std::string> words;
  // A table that was copied from a web page has no-break spaces.
  std::istringstream stream(absl::StrReplaceAll(line, {{"\u00A0", " "}}));
  while (stream >> std::ws && !stream.eof() && stream.peek() != '#') {
    if (!(stream >> std::quoted(words.emplace_back()))) {
      return absl::InvalidArgumentError("a quote is not closed");
    }
  }
  return words;
}

absl::StatusOr<v1::TuneTask> ParseTask(std::span<const std::string> words, const fs::path& folder) {
  const auto workload = std::ranges::find_if(
      words, [](const std::string& word) { return IsOwnOp(word) || absl::StrContains(word, ':'); });
  if (workload == words.end() || workload - words.begin() > 1 || words.end() - workload > 2) {
    return absl::InvalidArgumentError(kLineForm);
  }
  v1::TuneTask task;
  if (workload != words.begin()) {
    if (!IsIdentifier(words.front())) {
      return absl::InvalidArgumentError(
          absl::StrCat("the name '", words.front(), "' is not a C identifier: ", kLineForm));
    }
    task.set_name(words.front());
  }
  double weight = 1;
  if (workload + 1 != words.end() &&
      !(absl::SimpleAtod(words.back(), &weight) && std::isfinite(weight) && weight > 0)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the weight '", words.back(), "' is not a positive number: ", kLineForm));
  }
  task.set_weight(weight);
  KDYNO_ASSIGN_OR_RETURN(
      *task.mutable_workload(),
      ReadWorkloadMessage(IsOwnOp(*workload) ? (folder / *workload).native() : *workload));
  return task;
}

using Identity = std::pair<std::string_view, std::string_view>;

// The name of a user's own op is only its file's.
Identity IdentityOf(const v1::TuneTask& task) {
  const v1::Workload& workload = task.workload();
  const Identity parts = absl::StrSplit(workload.spelling(), absl::MaxSplits(':', 1));
  return {workload.definition().empty() ? parts.first : workload.definition(), parts.second};
}

// The position of each name's first task. A header spells a name in capitals too, and so do these.
using Positions = std::map<std::string, size_t>;

absl::Status AddLine(const std::string& line, const fs::path& folder,
                     std::vector<v1::TuneTask>& tasks, Positions& named) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<std::string> words, WordsOf(line));
  if (words.empty()) return absl::OkStatus();
  if (tasks.size() >= kMaxListed) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there are over ", kMaxListed, " workloads: give equal ones one line and a weight"));
  }
  KDYNO_ASSIGN_OR_RETURN(tasks.emplace_back(), ParseTask(words, folder));
  const v1::TuneTask& task = tasks.back();
  if (task.name().empty()) return absl::OkStatus();
  const v1::TuneTask& first =
      tasks[named.emplace(absl::AsciiStrToUpper(task.name()), tasks.size() - 1).first->second];
  if (IdentityOf(first) == IdentityOf(task)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the name '", task.name(), "' is taken by ", first.workload().spelling()));
}

absl::Status AddList(const fs::path& path, std::vector<v1::TuneTask>& tasks, Positions& named) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<NumberedLine> lines, ReadLines(path, kFileLimit));
  const size_t before = tasks.size();
  for (const NumberedLine& line : lines) {
    KDYNO_RETURN_IF_ERROR(WithContext(AddLine(line.text, path.parent_path(), tasks, named),
                                      absl::StrCat(path.native(), ":", line.number)));
  }
  if (tasks.size() > before) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(path.native(), " has no workload: ", kLineForm));
}

}  // namespace

absl::StatusOr<std::vector<v1::TuneTask>> ReadTasks(std::span<const std::string> operands) {
  std::vector<v1::TuneTask> tasks;
  Positions named;
  for (const std::string& operand : operands) {
    if (IsList(operand)) {
      KDYNO_RETURN_IF_ERROR(AddList(operand, tasks, named));
    } else {
      v1::TuneTask& task = tasks.emplace_back();
      task.set_weight(1);
      KDYNO_ASSIGN_OR_RETURN(*task.mutable_workload(), ReadWorkloadMessage(operand));
    }
  }
  return tasks;
}

std::vector<v1::TuneTask> MergeTasks(std::span<const v1::TuneTask> tasks,
                                     absl::FunctionRef<void(std::string_view)> notify) {
  std::vector<v1::TuneTask> merged;
  std::map<Identity, size_t> positions;
  for (const v1::TuneTask& task : tasks) {
    const auto [position, is_new] = positions.emplace(IdentityOf(task), merged.size());
    if (is_new) {
      merged.push_back(task);
      continue;
    }
    v1::TuneTask& same = merged[position->second];
    same.set_weight(same.weight() + task.weight());
    if (same.name().empty()) same.set_name(task.name());
    if (!task.name().empty() && task.name() != same.name()) {
      notify(absl::StrCat(task.name(), " is the same workload as ", same.name(),
                          ", whose kernel serves both"));
    }
  }
  return merged;
}

v1::Workload MessageOf(const Workload& workload) {
  v1::Workload message;
  message.set_spelling(ToValidUtf8(workload.spelling));
  message.set_definition(ToValidUtf8(workload.definition));
  return message;
}

bool IsIdentifier(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

}  // namespace kdyno
