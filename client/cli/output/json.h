// Writes JSON on one line, with fields in the order given.
#ifndef KDYNO_CLIENT_CLI_OUTPUT_JSON_H_
#define KDYNO_CLIENT_CLI_OUTPUT_JSON_H_

#include <concepts>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace kdyno {

// Text that already is JSON. Empty means null.
struct RawJson {
  std::string_view text;
};

class JsonObject {
 public:
  // Takes text, numbers, booleans, RawJson, objects, and ranges of those. JSON has no NaN or
  // infinity, so they become the strings "NaN", "Infinity" and "-Infinity".
  template <typename Value>
  JsonObject& Add(std::string_view key, const Value& value) {
    absl::StrAppend(&fields_, fields_.empty() ? "" : ",", Quote(key), ":", Encode(value));
    return *this;
  }

  // With its newline.
  std::string Line() const { return Encode(*this) + "\n"; }

 private:
  static std::string Quote(std::string_view text);
  static std::string Number(double value);

  template <typename Value>
  static std::string Encode(const Value& value) {
    if constexpr (std::same_as<Value, JsonObject>) {
      return absl::StrCat("{", value.fields_, "}");
    } else if constexpr (std::same_as<Value, RawJson>) {
      return std::string(value.text.empty() ? "null" : value.text);
    } else if constexpr (std::same_as<Value, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::integral<Value>) {
      return absl::StrCat(value);
    } else if constexpr (std::floating_point<Value>) {
      return Number(value);
    } else if constexpr (std::convertible_to<Value, std::string_view>) {
      return Quote(value);
    } else {
      const auto append = [](std::string* out, const auto& item) { *out += Encode(item); };
      return absl::StrCat("[", absl::StrJoin(value, ",", append), "]");
    }
  }

  std::string fields_;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_OUTPUT_JSON_H_
