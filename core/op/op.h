// The registry of ops. A new op is one file in library/, and a new intrinsic one in intrinsics/,
// that defines an OpRegistrar. The registry is filled before main and never changes after, so it is
// read without a lock.
#ifndef KDYNO_CORE_OP_OP_H_
#define KDYNO_CORE_OP_OP_H_

#include <any>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/op/field.h"
#include "core/op/op_type.h"

namespace kdyno {

inline constexpr int kAnyNumberOfInputs = -1;

struct Op {
  std::string name;
  std::string description;
  OpType type;
  // With kAnyNumberOfInputs, the fields decide whether the last of `type.inputs` are there.
  int num_inputs = kAnyNumberOfInputs;
  int support_level = 10;  // Lower is more basic.
  std::vector<Field> fields;

  // What it computes, in index notation, or why the fields do not fit together. Null for an
  // intrinsic, which is no workload but is called on single values through Expr::Call.
  std::function<absl::StatusOr<std::string>(const FieldValues&)> define;
  // For an op with `define`: the fields of a typical workload, as in "m=512,n=512,k=512".
  std::string example;
  // For an intrinsic: how far it may be from the exact value, as in "2 ulp".
  std::string error;

  bool IsIntrinsic() const { return define == nullptr; }

  friend bool operator==(const Op& a, const Op& b) { return a.name == b.name; }
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Op& op) {
    return Hash::combine(std::move(hash), op.name);
  }
};

// Whether its type is a single relation, over just its own type variables. A fusion's is not.
bool IsPrimitiveOp(const Op& op);

// The type of its result. Errors are for users.
absl::StatusOr<TensorType> InferType(const Op& op, std::span<const TensorType> inputs,
                                     const FieldValues& fields = {});

// Registers an op. Define one at namespace scope. A name that is taken ends the program.
class OpRegistrar {
 public:
  explicit OpRegistrar(Op op);
};

// Null if there is none. Ops live as long as the program.
const Op* FindOp(std::string_view name);

// By name.
std::vector<const Op*> Ops();

// Names an attribute that any file may attach to any op, such as its lowering for one target.
template <typename T>
struct OpAttrKey {
  std::string_view name;
};

// Attaches an attribute, whether or not the op is registered yet. Define one at namespace scope.
// The highest priority wins, and two of one priority end the program.
class OpAttrRegistrar {
 public:
  template <typename T>
  OpAttrRegistrar(std::string_view op, OpAttrKey<T> key, std::type_identity_t<T> value,
                  int priority = 10) {
    Register(op, key.name, std::move(value), priority);
  }

 private:
  static void Register(std::string_view op, std::string_view key, std::any value, int priority);
};

// Null if the op has no attribute of that key.
const std::any* FindOpAttr(const Op& op, std::string_view key);

template <typename T>
const T* FindOpAttr(const Op& op, OpAttrKey<T> key) {
  return std::any_cast<T>(FindOpAttr(op, key.name));
}

// The keys of its attributes, in order.
std::vector<std::string> OpAttrKeys(const Op& op);

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_OP_H_
