#include "core/base/near_miss.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "llvm/ADT/StringRef.h"

namespace kdyno {

std::optional<std::string> NearMiss(std::string_view word, std::span<const std::string> names) {
  const unsigned limit = std::clamp<size_t>(word.size() / 2, 1, word.size() < 12 ? 2 : 3);
  std::optional<std::string> nearest;
  unsigned least = limit + 1;
  for (const std::string& name : names) {
    const unsigned distance =
        llvm::StringRef(word).edit_distance_insensitive(name, /*AllowReplacements=*/true, limit);
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  if (least <= 1) return nearest;

  const std::string_view last_part = word.substr(word.rfind('/') + 1);
  for (const std::string& name : names) {
    if (name.ends_with(absl::StrCat("-", last_part)) ||
        name.ends_with(absl::StrCat("/", last_part))) {
      return name;
    }
  }
  return nearest;
}

std::string Suggest(std::string_view word, std::span<const std::string> names,
                    std::string_view otherwise) {
  const std::optional<std::string> nearest = NearMiss(word, names);
  return nearest ? absl::StrCat("did you mean '", *nearest, "'?") : std::string(otherwise);
}

}  // namespace kdyno
