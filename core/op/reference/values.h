#ifndef KDYNO_CORE_OP_REFERENCE_VALUES_H_
#define KDYNO_CORE_OP_REFERENCE_VALUES_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/dtype.h"

namespace kdyno::reference {

// Elements of one dtype, in the widest type of their kind.
struct Values {
  Dtype dtype;
  std::vector<double> reals = {};      // Of a float.
  std::vector<int64_t> integers = {};  // Of the rest. A u64 is the i64 with its bits.
  // The square of how far honest rounding may move each. Empty if they are all exact.
  std::vector<double> variances = {};

  static Values Zeros(Dtype dtype, size_t size);

  // These take and give the dtype's own layout, to which floats are rounded.
  static Values FromBytes(Dtype dtype, std::string_view elements);
  std::string ToBytes() const;

  // Makes it `size` exact zeros, in the memory that it has.
  void Clear(size_t size);

  size_t size() const { return reals.size() + integers.size(); }

  // The nearest doubles.
  std::vector<double> ToReals() const;

  // Brings results into the dtype's range: integers wrap around, and floats become infinite.
  void Overflow();
};

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_VALUES_H_
