// Index notation, such as `C[i, j] += A[i, k] * B[k, j]`. docs/ops.md is its manual.
#ifndef KDYNO_CORE_OP_NOTATION_NOTATION_H_
#define KDYNO_CORE_OP_NOTATION_NOTATION_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/op/computation.h"

namespace kdyno {

struct Instance {
  std::string fields;  // In their canonical form.
  Computation computation;
};

// Gives a definition's parameters their values, from `fields` such as "m=128,n=64". An error starts
// with `name`, then the line and the column if the text is at fault. Lines end in '\n'.
absl::StatusOr<Instance> Instantiate(std::string_view name, std::string_view text,
                                     std::string_view fields = {});

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_NOTATION_NOTATION_H_
