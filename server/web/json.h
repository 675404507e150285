#ifndef KDYNO_SERVER_WEB_JSON_H_
#define KDYNO_SERVER_WEB_JSON_H_

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "google/protobuf/message.h"

namespace kdyno {

// A finished JSON value. Protobuf spells and escapes all that is in it.
class Json {
 public:
  // They convert, so that an object reads as a list of names and values.
  // NOLINTBEGIN(google-explicit-constructor)
  Json() : text_("null") {}
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(std::same_as<bool> auto flag) : text_(flag ? "true" : "false") {}
  Json(double number);  // Null unless it is finite.
  Json(const std::vector<Json>& elements);
  // With the names of its .proto file, and with the fields that are zero.
  Json(const google::protobuf::Message& message);
  // NOLINTEND(google-explicit-constructor)

  static Json Object(std::initializer_list<std::pair<std::string_view, Json>> fields);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_WEB_JSON_H_
