// What an op computes, once its shapes are known. It says nothing of how.
#ifndef KDYNO_CORE_OP_COMPUTATION_H_
#define KDYNO_CORE_OP_COMPUTATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/dtype.h"
#include "core/op/expr.h"
#include "core/op/index.h"

namespace kdyno {

// Dense and row-major. Every extent is positive.
struct Tensor {
  std::string name;
  Dtype dtype;
  std::vector<int64_t> shape;

  int64_t elements() const;
};

enum class Reducer : uint8_t { kSum, kMax, kMin };

// `name[axes] = value`, or with a reducer the sum, maximum or minimum of `value` over
// `reduction_axes`, in any order. A reduction is never in f16, bf16 or bool.
struct Stage {
  std::string name;
  std::vector<Var> axes;
  Expr value;
  std::optional<Reducer> reducer;
  std::vector<Var> reduction_axes;

  Tensor tensor() const;
};

// Names are identifiers, unique among the tensors and among each stage's axes. Every read is in
// bounds, and of an input or an earlier stage. Every stage is an output, or is read.
struct Computation {
  std::vector<Tensor> inputs;
  std::vector<Stage> stages;
  std::vector<std::string> outputs;  // Names of stages.

  // A kernel's arguments: the inputs, then the outputs.
  std::vector<Tensor> Arguments() const;

  // How many arithmetic operations it takes. A multiply-add is two, and an intrinsic is one.
  double Operations() const;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_COMPUTATION_H_
