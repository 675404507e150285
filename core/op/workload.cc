#include "core/op/workload.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/input_file.h"
#include "core/base/near_miss.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/op/notation/notation.h"
#include "core/op/op.h"

namespace kdyno {
namespace {

constexpr FileLimit kOpFileLimit = {64 << 10, "an op"};

struct Parts {
  std::string_view name;
  std::string_view fields;
};

Parts Split(std::string_view spelling) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(spelling, absl::MaxSplits(':', 1));
  return {absl::StripAsciiWhitespace(parts.first), parts.second};
}

std::string Spell(std::string_view name, std::string_view fields) {
  return absl::StrCat(name, fields.empty() ? "" : ":", fields);
}

bool IsLabelCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; }

absl::StatusOr<const Op*> FindWorkloadOp(std::string_view name) {
  const Op* op = FindOp(absl::AsciiStrToLower(name));
  if (op && !op->IsIntrinsic()) return op;
  if (op) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " is an intrinsic, not a workload: use the op elementwise or reduce, ",
                     "or call it from an op of your own"));
  }
  std::vector<std::string> names;
  for (const Op* other : Ops()) {
    if (!other->IsIntrinsic()) names.push_back(other->name);
  }
  const std::string all =
      "give OP:FIELD=VALUE,... with a FILE.op or one of " + absl::StrJoin(names, ", ");
  return absl::InvalidArgumentError(
      absl::StrCat("unknown op '", name, "': ", Suggest(name, names, all)));
}

struct BuiltIn {
  std::string spelling;
  std::string notation;
};

absl::StatusOr<BuiltIn> DefineBuiltIn(const Parts& parts) {
  KDYNO_ASSIGN_OR_RETURN(const Op* op, FindWorkloadOp(parts.name));
  const absl::StatusOr<FieldValues> values = FieldValues::Parse(op->fields, parts.fields);
  if (!values.ok()) return WithContext(values.status(), op->name);
  absl::StatusOr<std::string> notation = op->define(*values);
  if (!notation.ok()) return WithContext(notation.status(), op->name);
  return BuiltIn{Spell(op->name, values->spelling()), *std::move(notation)};
}

// Records go by a definition's text, so one op must have one text, whichever editor saved it.
std::string WithoutIdleBlanks(std::string_view text) {
  std::vector<std::string_view> lines = absl::StrSplit(text, '\n', absl::SkipWhitespace());
  for (std::string_view& line : lines) line = absl::StripTrailingAsciiWhitespace(line);
  return absl::StrJoin(lines, "\n");
}

// `origin` names the text in errors.
absl::StatusOr<Workload> ParseOwn(const Parts& parts, std::string_view origin,
                                  std::string_view text) {
  const std::string plain = ToValidUtf8(text);
  KDYNO_ASSIGN_OR_RETURN(Instance instance, Instantiate(origin, plain, parts.fields));
  return Workload{Spell(parts.name, instance.fields), WithoutIdleBlanks(plain),
                  std::move(instance.computation)};
}

}  // namespace

absl::StatusOr<Workload> ParseWorkload(std::string_view spelling, std::string_view definition) {
  const Parts parts = Split(spelling);
  if (!definition.empty()) {
    if (parts.name.empty() || !std::ranges::all_of(parts.name, IsLabelCharacter)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", spelling, "' must start with a name of letters, digits, _ and -, as in mine:n=64"));
    }
    return ParseOwn(parts, parts.name, PlainText(std::string(definition)));
  }
  KDYNO_ASSIGN_OR_RETURN(BuiltIn built_in, DefineBuiltIn(parts));
  KDYNO_ASSIGN_OR_RETURN(Instance instance, Instantiate(parts.name, built_in.notation));
  return Workload{std::move(built_in.spelling), "", std::move(instance.computation)};
}

absl::StatusOr<Workload> ReadWorkload(std::string_view argument) {
  // A folder's name may hold a colon.
  const std::string lower = absl::AsciiStrToLower(argument);
  const size_t suffix = lower.rfind(".op:");
  const size_t colon = lower.ends_with(".op")    ? argument.npos
                       : suffix != argument.npos ? suffix + 3
                                                 : argument.find(':');
  const std::string_view path = argument.substr(0, colon);
  if (path.find_first_of("./") == path.npos) return ParseWorkload(argument);

  KDYNO_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, kOpFileLimit));
  std::string label = std::filesystem::path(path).stem();
  std::ranges::replace_if(label, std::not_fn(IsLabelCharacter), '_');
  return ParseOwn({label, colon == argument.npos ? "" : argument.substr(colon + 1)}, path, text);
}

absl::StatusOr<std::string> NotationOf(const Workload& workload) {
  if (!workload.definition.empty()) return workload.definition;
  KDYNO_ASSIGN_OR_RETURN(BuiltIn built_in, DefineBuiltIn(Split(workload.spelling)));
  return std::move(built_in.notation);
}

}  // namespace kdyno
