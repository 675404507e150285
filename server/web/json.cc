#include "server/web/json.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "google/protobuf/util/json_util.h"
#include "google/protobuf/wrappers.pb.h"

namespace kdyno {

Json::Json(std::string_view text) {
  google::protobuf::StringValue value;
  value.set_value(ToValidUtf8(text));
  *this = Json(value);
}

Json::Json(double number) : Json() {
  google::protobuf::DoubleValue value;
  value.set_value(number);
  if (std::isfinite(number)) *this = Json(value);
}

Json::Json(const std::vector<Json>& elements) {
  const auto append = [](std::string* out, const Json& element) { *out += element.text_; };
  text_ = absl::StrCat("[", absl::StrJoin(elements, ",", append), "]");
}

Json::Json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  options.unquote_int64_if_possible = true;
  if (!google::protobuf::util::MessageToJsonString(message, &text_, options).ok()) *this = Json();
}

Json Json::Object(std::initializer_list<std::pair<std::string_view, Json>> fields) {
  const auto append = [](std::string* out, const auto& field) {
    absl::StrAppend(out, "\"", field.first, "\":", field.second.text_);
  };
  Json object;
  object.text_ = absl::StrCat("{", absl::StrJoin(fields, ",", append), "}");
  return object;
}

}  // namespace kdyno
