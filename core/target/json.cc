#include "core/target/json.h"

#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

namespace kdyno {
namespace {

using google::protobuf::Value;

// The length of the quoted string at the start of `text`, or of all of it if that never closes.
size_t QuotedLength(std::string_view text) {
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == text.front()) return i + 1;
    if (text[i] == '\\') ++i;
  }
  return text.size();
}

// Respells Python's constants and tuples. Protobuf reads its quotes and trailing commas as they
// are.
std::string WithoutPythonisms(std::string_view text) {
  std::string json;
  while (!text.empty()) {
    const std::string_view bare = text.substr(0, text.find_first_of("'\""));
    json += absl::StrReplaceAll(
        bare, {{"True", "true"}, {"False", "false"}, {"None", "null"}, {"(", "["}, {")", "]"}});
    text.remove_prefix(bare.size());
    const std::string_view quoted = text.substr(0, QuotedLength(text));
    json += quoted;
    text.remove_prefix(quoted.size());
  }
  return json;
}

// Protobuf pads its messages with random spaces, and names its own types in them.
std::string DescribeJsonError(const absl::Status& error) {
  const std::string message =
      absl::StrJoin(absl::StrSplit(error.message(), ' ', absl::SkipEmpty()), " ");
  constexpr std::string_view kRepeated = "repeated map key: ";
  if (const size_t at = message.find(kRepeated); at != std::string::npos) {
    return absl::StrCat(message.substr(at + kRepeated.size()), " is given twice: keep one");
  }
  const size_t near = message.find("near ");
  return absl::StrCat("not valid JSON: ", message.substr(near == std::string::npos ? 0 : near));
}

absl::StatusOr<OptionValue> ToOption(const std::string& name, const Value& value) {
  if (value.has_bool_value()) return value.bool_value();
  if (value.has_string_value()) return value.string_value();
  if (value.has_number_value()) {
    const double number = value.number_value();
    if (number == std::trunc(number) && std::abs(number) < 0x1p53) {
      return static_cast<int64_t>(number);
    }
    return absl::InvalidArgumentError(
        absl::StrCat("'", name, "' is ", number, ": numbers must be integers below 2^53"));
  }
  if (value.has_list_value()) {
    StringList list;
    for (const Value& element : value.list_value().values()) {
      if (!element.has_string_value()) {
        return absl::InvalidArgumentError(absl::StrCat("'", name, "' may list only strings"));
      }
      list.push_back(element.string_value());
    }
    return list;
  }
  if (!absl::EqualsIgnoreCase(name, "host")) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", name, "' is an object, which only 'host' may be"));
  }
  std::string json;
  KDYNO_RETURN_IF_ERROR(google::protobuf::util::MessageToJsonString(value, &json));
  return json;
}

}  // namespace

absl::StatusOr<TargetOptions> OptionsFromJson(std::string_view text) {
  google::protobuf::Struct object;
  const absl::Status parsed =
      google::protobuf::util::JsonStringToMessage(WithoutPythonisms(text), &object);
  if (!parsed.ok()) return absl::InvalidArgumentError(DescribeJsonError(parsed));
  TargetOptions options;
  for (const auto& [name, value] : object.fields()) {
    if (value.has_null_value()) continue;
    KDYNO_ASSIGN_OR_RETURN(options[name], ToOption(name, value));
  }
  return options;
}

std::string ValueToJson(const OptionValue& value) {
  std::string json;
  llvm::raw_string_ostream stream(json);
  std::visit([&](const auto& alternative) { stream << llvm::json::Value(alternative); }, value);
  return json;
}

}  // namespace kdyno
