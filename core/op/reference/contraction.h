// The fast way to a sum of products, such as a matmul or a convolution.
#ifndef KDYNO_CORE_OP_REFERENCE_CONTRACTION_H_
#define KDYNO_CORE_OP_REFERENCE_CONTRACTION_H_

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "core/op/computation.h"
#include "core/op/reference/interpreter.h"
#include "core/op/reference/values.h"

namespace kdyno::reference {

// A stage as a batch of matrix products. The factors may be any expressions: each is evaluated a
// block at a time, and a block serves many products.
struct Contraction {
  Expr left;
  Expr right;
  std::vector<Var> axes;     // The stage's, of which some may be cut in two.
  std::vector<Var> rows;     // The axes that only `left` uses.
  std::vector<Var> columns;  // Those that only `right` uses.
  std::vector<Var> batch;    // The rest.
};

// Empty unless `stage` is one, with rows and columns enough to gain by it.
std::optional<Contraction> AsContraction(const Stage& stage);

// Fills `sums`, which has the stage's elements, with the sums of the products and of their
// variances.
absl::Status Contract(const Stage& stage, const Contraction& contraction, Interpreter& interpreter,
                      Values& sums);

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_CONTRACTION_H_
