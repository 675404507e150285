// An op's type: how its result's dtype and shape follow from its inputs'.
#ifndef KDYNO_CORE_OP_OP_TYPE_H_
#define KDYNO_CORE_OP_OP_TYPE_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/dtype.h"
#include "core/op/field.h"

namespace kdyno {

// With no shape, a scalar.
struct TensorType {
  Dtype dtype;
  std::vector<int64_t> shape;

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

// "f32[8, 3]".
std::string ToString(const TensorType& type);

// Gives the type variable `result` from the variables `arguments`, or says why they do not fit.
struct TypeRelation {
  using Solver = std::function<absl::StatusOr<TensorType>(std::span<const TensorType> arguments,
                                                          const FieldValues& fields)>;
  std::string name;
  std::vector<std::string> arguments;
  std::string result;
  Solver solve;
};

// A function of type variables. The relations are solved in order, and the last gives the result.
struct OpType {
  std::vector<std::string> inputs;
  std::vector<TypeRelation> relations;
};

// "(a, b) -> c where Matmul(a, b, c)".
std::string ToString(const OpType& type);

// The shape that NumPy's broadcasting gives.
absl::StatusOr<std::vector<int64_t>> BroadcastShapes(std::span<const int64_t> a,
                                                     std::span<const int64_t> b);

// Its arguments have one dtype, which is among `dtypes`, and their shapes broadcast.
TypeRelation BroadcastRelation(std::vector<std::string> arguments, std::string result,
                               std::vector<Dtype> dtypes);

// The type of an intrinsic: one BroadcastRelation from `inputs` to "y".
OpType ElementwiseType(std::vector<std::string> inputs, std::vector<Dtype> dtypes);

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_OP_TYPE_H_
