// A sum of products, seen as a batch of matrix products.
#ifndef KDYNO_CORE_SCHEDULE_AS_MATMUL_H_
#define KDYNO_CORE_SCHEDULE_AS_MATMUL_H_

#include <optional>
#include <vector>

#include "core/op/computation.h"

namespace kdyno {

struct MatmulForm {
  // Nothing unless the stage sums the products of two factors.
  static std::optional<MatmulForm> Of(const Stage& stage);

  // Without any cast to the sum's dtype. Where only one uses the stage's last axis, it is `right`.
  Expr left;
  Expr right;

  // The stage's axes that have more than one iteration, in its order.
  std::vector<Var> batch;    // Both factors use these.
  std::vector<Var> rows;     // `right` does not.
  std::vector<Var> columns;  // Only `right` does.
  std::vector<Var> terms;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_AS_MATMUL_H_
