#include "core/op/notation/scope.h"

#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/near_miss.h"

namespace kdyno::notation {

absl::Status Scope::Declare(std::string_view name, Symbol symbol) {
  if (symbols.emplace(name, std::move(symbol)).second) return absl::OkStatus();
  return source.Error(name, "'", name, "' is already defined",
                      Find<KnownTensor>(name) ? ": each stage needs a name of its own" : "");
}

absl::Status Scope::Misused(std::string_view name, std::string_view what) const {
  constexpr std::array kKinds = {"an integer", "a real number", "a dtype", "a tensor"};
  if (indices.contains(name)) return source.Error(name, "'", name, "' is an index, not ", what);
  if (const auto found = symbols.find(name); found != symbols.end()) {
    return source.Error(name, "'", name, "' is ", kKinds[found->second.index()], ", not ", what);
  }
  // Any letter is one slip away from any other.
  std::vector<std::string> names;
  for (const auto& [other, symbol] : symbols) {
    if (name.size() > 1 || absl::EqualsIgnoreCase(name, other)) names.emplace_back(other);
  }
  return source.Error(
      name, "unknown name '", name,
      "': ", Suggest(name, names, absl::StrCat("expected ", what, " that is defined earlier")));
}

}  // namespace kdyno::notation
