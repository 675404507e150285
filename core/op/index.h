// Integer arithmetic on loop variables: subscripts, loop bounds and conditions.
#ifndef KDYNO_CORE_OP_INDEX_H_
#define KDYNO_CORE_OP_INDEX_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace kdyno {

// A variable that runs from 0 to extent - 1. Its name identifies it.
struct Var {
  std::string name;
  int64_t extent = 1;
};

// How many combinations of values they have.
int64_t CountOf(std::span<const Var> vars);

// A constant plus a sum of multiples of atoms. An immutable value, simplified as it is built: every
// variable carries its range, so `(i * 8 + j) / 8` is `i` where j < 8, with no pass and no context.
// The caller keeps values far from overflow.
class Index {
 public:
  struct Atom;
  struct Term {
    std::shared_ptr<const Atom> atom;
    int64_t factor;  // Never 0.
  };

  Index(int64_t constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor)
  Index(const Var& var);                                // NOLINT(google-explicit-constructor)
  explicit Index(Term term) : terms_{std::move(term)} {}

  int64_t constant() const { return constant_; }
  // Each atom appears once, in a fixed order.
  std::span<const Term> terms() const { return terms_; }
  std::optional<int64_t> AsConstant() const;

  // Bounds on its value. They are exact for a sum of multiples of variables.
  int64_t min() const;
  int64_t max() const;

  bool Uses(std::string_view var) const;
  bool Uses(absl::FunctionRef<bool(const Var&)> chosen) const;

  // The sum of those terms that use a chosen variable.
  Index TermsUsing(absl::FunctionRef<bool(const Var&)> chosen) const;

  // Whether every term of `part` is one of its own.
  bool HasTermsOf(const Index& part) const;

  // How much it grows with each step of `var`. Empty if that varies.
  std::optional<int64_t> StrideOf(std::string_view var) const;

  std::string ToString() const;

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& index, int64_t factor);
  friend bool operator==(const Index& a, const Index& b);

 private:
  std::vector<Term> terms_;
  int64_t constant_ = 0;
};

struct Index::Atom {
  enum class Kind : uint8_t { kVar, kFloorDiv, kMod, kMin, kMax };

  Kind kind;
  Var var;      // For kVar.
  Index left;   // For the others.
  Index right;  // A positive constant in kFloorDiv and kMod.
  int64_t min;
  int64_t max;
  std::string text;  // Equal exactly for equal atoms.
};

inline Index operator-(const Index& index) { return index * -1; }
inline Index operator-(const Index& a, const Index& b) { return a + -b; }

// `divisor` is positive. They round down, so Mod is never negative.
Index FloorDiv(const Index& index, int64_t divisor);
Index Mod(const Index& index, int64_t divisor);
inline Index CeilDiv(const Index& index, int64_t divisor) {
  return FloorDiv(index + (divisor - 1), divisor);
}
Index Min(const Index& a, const Index& b);
Index Max(const Index& a, const Index& b);

// Those of a dense row-major tensor.
std::vector<int64_t> DenseStrides(std::span<const int64_t> shape);

// The sum of each subscript times its stride. It undoes the `x / n` and `x % n` of a fused loop.
Index Flatten(std::span<const Index> subscripts, std::span<const int64_t> strides);

// Replaces variables by name, all at once. Each value must lie in its variable's range wherever the
// result is used.
using Substitution = std::map<std::string, Index, std::less<>>;
Index Substitute(const Index& index, const Substitution& values);

// Its value, given that of each variable.
int64_t Evaluate(const Index& index, absl::FunctionRef<int64_t(const Var&)> value_of);

// A conjunction: it holds where every element is at least 0.
using Conditions = std::vector<Index>;

// Without those that always hold. Empty if one never does.
std::optional<Conditions> Simplify(const Conditions& conditions);

// Such as "i >= 1 && i + j < 8".
std::string ToString(const Conditions& conditions);

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_INDEX_H_
