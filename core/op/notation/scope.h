// What the names in a definition stand for.
#ifndef KDYNO_CORE_OP_NOTATION_SCOPE_H_
#define KDYNO_CORE_OP_NOTATION_SCOPE_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "core/base/dtype.h"
#include "core/op/index.h"
#include "core/op/notation/source.h"

namespace kdyno::notation {

struct Dimension {
  int64_t extent;
  std::string_view size;  // The name that gave the extent, if just a name did.
};

struct KnownTensor {
  Dtype stored;
  Dtype dtype;  // As in Value.
  std::vector<Dimension> dimensions;
};

struct Scope {
  using Symbol = std::variant<int64_t, double, Dtype, KnownTensor>;

  // Null unless the name is that of a T.
  template <typename T>
  const T* Find(std::string_view name) const {
    const auto found = symbols.find(name);
    return found == symbols.end() ? nullptr : std::get_if<T>(&found->second);
  }

  // `name` is a part of the source.
  absl::Status Declare(std::string_view name, Symbol symbol);

  // The error for a name that is not `what` it should be, as in "a tensor".
  absl::Status Misused(std::string_view name, std::string_view what) const;

  Source source;
  std::map<std::string_view, Symbol> symbols;
  std::map<std::string_view, Var> indices;  // The current stage's. They hide sizes.

  // What is left of the work that a definition may cause.
  int64_t nodes_left = 20'000;
  int64_t proof_budget = 2'000'000;
};

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_SCOPE_H_
