// The text of a definition, and errors that point into it.
#ifndef KDYNO_CORE_OP_NOTATION_SOURCE_H_
#define KDYNO_CORE_OP_NOTATION_SOURCE_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace kdyno::notation {

struct Source {
  std::string_view name;
  std::string_view text;  // Its lines end in '\n'.

  // "NAME:LINE:COLUMN: MESSAGE", then the line and a caret. `place` is a part of `text`.
  template <typename... Parts>
  absl::Status Error(std::string_view place, const Parts&... message) const {
    return At(place, absl::InvalidArgumentError(absl::StrCat(message...)));
  }

  // Gives an error its place.
  absl::Status At(std::string_view place, const absl::Status& status) const;
};

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_SOURCE_H_
