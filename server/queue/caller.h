#ifndef KDYNO_SERVER_QUEUE_CALLER_H_
#define KDYNO_SERVER_QUEUE_CALLER_H_

#include <optional>
#include <string>
#include <string_view>

namespace kdyno {

// Who makes a call. By default it is whoever owns the data folder, who needs no token.
struct Caller {
  bool Sees(std::string_view owner) const { return is_admin || owner == user; }
  // Whose jobs to list, unless everybody's.
  std::optional<std::string_view> scope() const {
    return is_admin ? std::nullopt : std::optional<std::string_view>(user);
  }

  std::string user = {};
  bool is_admin = true;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_CALLER_H_
