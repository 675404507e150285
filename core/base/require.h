#ifndef KDYNO_CORE_BASE_REQUIRE_H_
#define KDYNO_CORE_BASE_REQUIRE_H_

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace kdyno {

// InvalidArgument, with the parts as its message, unless the condition holds.
template <typename... Parts>
absl::Status Require(bool holds, const Parts&... message) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(absl::StrCat(message...));
}

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_REQUIRE_H_
