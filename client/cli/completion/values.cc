#include "client/cli/completion/values.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/dtype.h"
#include "core/op/op.h"
#include "core/target/tags.h"
#include "core/target/target_kind.h"

namespace kdyno {
namespace {

using Words = std::vector<Completions::Word>;

void AddTargets(Words& words) {
  for (const TargetKind* kind : TargetKinds()) words.push_back({kind->name});
  for (const auto& [tag, options] : TargetTags()) words.push_back({tag});
}

void AddDtypes(std::string_view separator, Words& words) {
  for (int i = 0; i <= static_cast<int>(Dtype::kF64); ++i) {
    words.push_back({absl::StrCat(InfoOf(static_cast<Dtype>(i)).name, separator)});
  }
}

void AddOps(Words& words) {
  for (const Op* op : Ops()) words.push_back({op->name, op->description});
}

// An op, then each of its fields in turn, and the values of a field that has few.
void AddWorkloads(std::string_view typed, Words& words) {
  const size_t colon = typed.find(':');
  if (colon == std::string_view::npos) {
    for (const Op* op : Ops()) {
      if (!op->IsIntrinsic()) words.push_back({op->name + ":", op->description});
    }
    return;
  }
  const Op* const op = FindOp(typed.substr(0, colon));
  if (op == nullptr) return;
  const std::string_view done = typed.substr(0, typed.find_last_of(":,") + 1);
  for (const Field& field : op->fields) {
    const std::string key = field.name + "=";
    if (absl::StrContains(done, ":" + key) || absl::StrContains(done, "," + key)) continue;
    const std::string start = absl::StrCat(done, key);
    if (!typed.starts_with(start)) {
      words.push_back({start, field.description});
      continue;
    }
    for (const std::string& choice : field.choices) words.push_back({start + choice});
  }
}

}  // namespace

Completions ValuesOf(std::string_view placeholder, std::string_view typed) {
  Completions values;
  for (const std::string_view part : absl::StrSplit(placeholder, '|', absl::SkipEmpty())) {
    if (part == "DIR") values.paths = Completions::kFolders;
    if (part.starts_with("FILE") || part == "PATH" || part == "PROGRAM" || part == "TENSOR" ||
        part == "WORKLOAD" || part == "OP") {
      values.paths = Completions::kFiles;
    }
    if (part == "TARGET" || part == "SPELLING") AddTargets(values.words);
    if (part == "TENSOR") AddDtypes(":", values.words);
    if (part == "DTYPE=VALUE") AddDtypes("=", values.words);
    if (part == "WORKLOAD") AddWorkloads(typed, values.words);
    if (part == "OP") AddOps(values.words);
    if (std::ranges::none_of(part, absl::ascii_isupper))
      values.words.push_back({std::string(part)});
  }
  // A shell would insert a lone word at once, and leave no way to the files.
  if (typed.empty() && values.words.size() == 1 && values.paths != Completions::kNone) {
    values.words.clear();
  }
  return values;
}

}  // namespace kdyno
