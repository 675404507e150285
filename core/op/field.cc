#include "core/op/field.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/functional/overload.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/near_miss.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

using Value = FieldValues::Value;
using Assignments = std::map<std::string_view, std::string_view>;

std::optional<int64_t> ParseInteger(std::string_view text, int64_t least) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || value < least || value > kMaxExtent) return std::nullopt;
  return value;
}

std::optional<Value> ParseList(std::string_view text, int64_t least) {
  std::vector<int64_t> list;
  for (const std::string_view part : absl::StrSplit(text, absl::ByAnyChar("xX"))) {
    const std::optional<int64_t> value = ParseInteger(part, least);
    if (!value || list.size() == kMaxRank) return std::nullopt;
    list.push_back(*value);
  }
  return list;
}

std::optional<Value> ParseValue(const Field& field, std::string_view text) {
  const auto offered = [&](std::string_view name) {
    return std::ranges::count(field.choices, name) > 0;
  };
  switch (field.type) {
    case FieldType::kCount:
      return ParseInteger(text, 1);
    case FieldType::kNatural:
      return ParseInteger(text, 0);
    case FieldType::kReal:
      if (double x; absl::SimpleAtod(text, &x) && std::isfinite(x)) return x;
      break;
    case FieldType::kBool:
      if (bool value; absl::SimpleAtob(text, &value)) return value;
      break;
    case FieldType::kChoice:
      if (std::string choice = absl::AsciiStrToLower(text); offered(choice)) return choice;
      break;
    case FieldType::kDtype:
      if (auto dtype = ParseDtype(text); dtype.ok() && offered(InfoOf(*dtype).name)) return *dtype;
      break;
    case FieldType::kShape:
      return ParseList(text, 1);
    case FieldType::kAxes:
      return ParseList(text, 0);
  }
  return std::nullopt;
}

absl::Status RefuseValue(const Field& field, std::string_view text) {
  std::string message =
      absl::StrCat(field.name, " must be ", ValidValues(field), ", not '", text, "'");
  if (double number; field.type == FieldType::kChoice && NearMiss(text, field.choices)) {
    absl::StrAppend(&message, ": ", Suggest(text, field.choices, ""));
  } else if (absl::SimpleAtod(text, &number) && number > kMaxExtent) {
    absl::StrAppend(&message, ": the limit is ", kMaxExtent);
  }
  return absl::InvalidArgumentError(message);
}

// The fields that `name` may mean. A user's op may have both `n` and `N`, so an equal name wins.
std::vector<std::string_view> FieldsNamed(std::span<const Field> fields, std::string_view name) {
  std::vector<std::string_view> found;
  for (const Field& field : fields) {
    if (field.name == name) return {field.name};
    if (absl::EqualsIgnoreCase(field.name, name)) found.push_back(field.name);
  }
  return found;
}

absl::StatusOr<Assignments> SplitAssignments(std::span<const Field> fields, std::string_view text) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  const std::string offer =
      names.empty() ? "it has no fields" : "the fields are " + absl::StrJoin(names, ", ");
  Assignments given;
  for (std::string_view part : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos) {
      return absl::InvalidArgumentError(absl::StrCat("'", part, "' is not FIELD=VALUE; ", offer));
    }
    const std::string_view name = absl::StripAsciiWhitespace(part.substr(0, equals));
    const std::vector<std::string_view> meant = FieldsNamed(fields, name);
    if (meant.size() > 1) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", name, "' could be ", absl::StrJoin(meant, " or "), ": write it as the op does"));
    }
    if (meant.empty()) {
      // Any letter is one slip away from any other.
      const std::string hint = name.size() > 1 ? Suggest(name, names, "") : "";
      return absl::InvalidArgumentError(
          absl::StrCat("unknown field '", name, "'; ", offer, hint.empty() ? "" : "; ", hint));
    }
    if (!given.emplace(meant[0], absl::StripAsciiWhitespace(part.substr(equals + 1))).second) {
      return absl::InvalidArgumentError(absl::StrCat(meant[0], " is given twice"));
    }
  }
  return given;
}

}  // namespace

std::string ValidValues(const Field& field) {
  switch (field.type) {
    case FieldType::kCount:
      return "a positive integer";
    case FieldType::kNatural:
      return "a non-negative integer";
    case FieldType::kReal:
      return "a finite number";
    case FieldType::kBool:
      return "true or false";
    case FieldType::kChoice:
    case FieldType::kDtype:
      return "one of " + absl::StrJoin(field.choices, ", ");
    case FieldType::kShape:
      return "a shape such as 8x3x5";
    case FieldType::kAxes:
      return "a list of axes such as 0x2";
  }
  return "";
}

absl::StatusOr<FieldValues> FieldValues::Parse(std::span<const Field> fields,
                                               std::string_view text) {
  KDYNO_ASSIGN_OR_RETURN(const Assignments given, SplitAssignments(fields, text));
  FieldValues parsed;
  std::vector<std::string> spelled;
  std::vector<std::string> missing;
  for (const Field& field : fields) {
    std::optional<Value> by_default;
    if (field.default_value) {
      const auto copied = parsed.values_.find(*field.default_value);
      by_default =
          copied != parsed.values_.end() ? copied->second : ParseValue(field, *field.default_value);
    }
    std::optional<Value> value = by_default;
    if (const auto found = given.find(field.name); found != given.end()) {
      value = ParseValue(field, found->second);
      if (!value) return RefuseValue(field, found->second);
    }
    if (!value) {
      // A field that copies a missing one is not missing itself.
      if (!field.default_value) missing.push_back(field.name + " (" + ValidValues(field) + ")");
      continue;
    }
    parsed.values_[field.name] = *value;
    if (value != by_default) spelled.push_back(field.name + "=" + parsed.Text(field.name));
  }
  if (!missing.empty()) {
    return absl::InvalidArgumentError("give a value for " + absl::StrJoin(missing, ", "));
  }
  KDYNO_RET_CHECK(parsed.values_.size() == fields.size());
  parsed.spelling_ = absl::StrJoin(spelled, ",");
  return parsed;
}

std::string FieldValues::Text(std::string_view name) const {
  return std::visit(
      absl::Overload{[](int64_t integer) { return absl::StrCat(integer); },
                     [](double real) {  // The shortest text that reads back as the same value.
                       std::array<char, 32> text{};
                       return std::string(text.data(),
                                          std::to_chars(text.begin(), text.end(), real).ptr);
                     },
                     [](bool flag) { return std::string(flag ? "true" : "false"); },
                     [](const std::string& choice) { return choice; },
                     [](Dtype dtype) { return std::string(InfoOf(dtype).name); },
                     [](const std::vector<int64_t>& list) { return absl::StrJoin(list, "x"); }},
      values_.at(std::string(name)));
}

}  // namespace kdyno
