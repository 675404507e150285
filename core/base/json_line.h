#ifndef KDYNO_CORE_BASE_JSON_LINE_H_
#define KDYNO_CORE_BASE_JSON_LINE_H_

#include <map>
#include <string>

#include "core/base/text.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"

namespace kdyno {

// An object of strings, with its newline.
inline std::string JsonLine(const std::map<std::string, std::string>& fields) {
  google::protobuf::Struct object;
  for (const auto& [key, value] : fields)
    (*object.mutable_fields())[key].set_string_value(ToValidUtf8(value));
  std::string json;
  google::protobuf::util::MessageToJsonString(object, &json).IgnoreError();
  return json + "\n";
}

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_JSON_LINE_H_
