// The value of one element of a tensor.
#ifndef KDYNO_CORE_OP_EXPR_H_
#define KDYNO_CORE_OP_EXPR_H_

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/dtype.h"
#include "core/op/index.h"

namespace kdyno {

// What every code generator must know. Operands have the result's dtype unless stated, and nothing
// but kCast, kBitcast and kSelect takes f16 or bf16. Integers wrap around.
enum class Primitive : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,  // Floats only.
  kSqrt,
  // These give a bool. With a NaN they are false.
  kLess,
  kLessEqual,
  kEqual,
  // Integers only, and bools for the first three. A right shift of a signed value keeps its sign.
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kSelect,   // Of a bool and two values, which are both evaluated.
  kCast,     // To a float it rounds to nearest; from a float it truncates and saturates, NaN to 0.
  kBitcast,  // From a dtype of equal size.
};

// An immutable tree, cheap to copy.
class Expr {
 public:
  struct Integer;
  struct Real;
  struct IndexValue;
  struct Read;
  struct Apply;
  struct Call;
  struct Guarded;
  using Node = std::variant<Integer, Real, IndexValue, Read, Apply, Call, Guarded>;

  Expr(Dtype dtype, Node node);

  Dtype dtype() const { return dtype_; }
  // Its address identifies a subtree that is shared.
  const Node& node() const;

  // Null unless the node is a T.
  template <typename T>
  const T* As() const;

 private:
  Dtype dtype_;
  std::shared_ptr<const Node> node_;
};

struct Expr::Integer {
  int64_t value;  // Also for a bool.
};

struct Expr::Real {
  double value;
};

// An i64.
struct Expr::IndexValue {
  Index index;
};

struct Expr::Read {
  std::string tensor;
  std::vector<Index> subscripts;
};

struct Expr::Apply {
  Primitive primitive;
  std::vector<Expr> operands;
};

// An intrinsic of the Op registry, such as exp or max.
struct Expr::Call {
  std::string op;
  std::vector<Expr> arguments;
};

// Evaluates only one side, so `inside` may read out of bounds where the conditions fail.
struct Expr::Guarded {
  Conditions conditions;
  Expr inside;
  Expr outside;
};

inline const Expr::Node& Expr::node() const { return *node_; }

template <typename T>
const T* Expr::As() const {
  return std::get_if<T>(node_.get());
}

Expr Constant(Dtype dtype, double value);

// Returns `value` itself if it has that dtype.
Expr Cast(Dtype dtype, const Expr& value);
Expr Bitcast(Dtype dtype, const Expr& value);

// For the primitives whose dtype follows from their operands: all but the two above.
Expr Apply(Primitive primitive, std::vector<Expr> operands);

// Returns just one side if the conditions always hold, or never do.
Expr Guard(const Conditions& conditions, const Expr& inside, const Expr& outside);

inline Expr operator+(const Expr& a, const Expr& b) { return Apply(Primitive::kAdd, {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return Apply(Primitive::kSub, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return Apply(Primitive::kMul, {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return Apply(Primitive::kDiv, {a, b}); }

// Null unless `expr` applies that primitive.
const Expr::Apply* AsApply(Primitive primitive, const Expr& expr);

// Calls `visit` on each node, parents first.
void Walk(const Expr& expr, absl::FunctionRef<void(const Expr&)> visit);

// Rebuilds the tree from its leaves up, passing each new node through `rewrite`.
Expr Rewrite(const Expr& expr, absl::FunctionRef<Expr(const Expr&)> rewrite);

// Passes each subscript and IndexValue through `index`, and each condition through `condition`.
Expr RewriteIndices(const Expr& expr, absl::FunctionRef<Index(const Index&)> index,
                    absl::FunctionRef<Index(const Index&)> condition);

Expr Substitute(const Expr& expr, const Substitution& values);
Expr::Read Substitute(Expr::Read read, const Substitution& values);

// A subtree that is shared counts each time.
int64_t NodeCount(const Expr& expr);
// Its reads, in order. They point into `expr`.
std::vector<const Expr::Read*> ReadsOf(const Expr& expr);

std::string ToString(const Expr::Read& read);
std::string ToString(const Expr& expr);

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_EXPR_H_
