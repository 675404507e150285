#ifndef KDYNO_CORE_SEARCH_MUTATORS_CATCHING_H_
#define KDYNO_CORE_SEARCH_MUTATORS_CATCHING_H_

#include <exception>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace kdyno::search {

// Calls a user's code, which returns a Status or a StatusOr, and makes an error of what it throws.
template <typename Function>
auto Catching(Function function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::exception& exception) {
    return absl::UnknownError(absl::StrCat("it threw: ", exception.what()));
  } catch (...) {
    return absl::UnknownError("it threw something that is no std::exception");
  }
}

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_MUTATORS_CATCHING_H_
