#ifndef KDYNO_CORE_OP_REFERENCE_POINTS_H_
#define KDYNO_CORE_OP_REFERENCE_POINTS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/op/index.h"

namespace kdyno::reference {

// A run of the combinations of some variables' values, in row-major order.
struct Range {
  std::span<const Var> vars;
  int64_t first = 0;
  int64_t count = CountOf(vars);

  // At most `most` of them, from its own `start`.
  Range Part(int64_t start, int64_t most) const;
};

// The places at which an expression is evaluated all at once.
class Points {
 public:
  // Gives `vars` their `position`th combination at every point.
  void Fix(std::span<const Var> vars, int64_t position);

  // Makes a point of each combination. Every other variable in use must then be fixed.
  void Spread(const Range& range);

  size_t size() const { return size_; }

  std::vector<int64_t> ValuesOf(const Index& index) const;

  // Where each point's element lies in a row-major tensor.
  std::vector<int64_t> OffsetsOf(std::span<const Index> subscripts,
                                 std::span<const int64_t> shape) const;

 private:
  struct Sum {
    int64_t shared = 0;
    std::vector<int64_t> own;  // What each point adds to that. Empty while they are all alike.

    std::vector<int64_t> Total(size_t size) &&;
  };

  void Add(const Index& index, int64_t scale, Sum& sum) const;
  // A value for each point, or one for all.
  std::vector<int64_t> ValuesOf(const Index::Atom& atom) const;

  size_t size_ = 1;
  // Likewise.
  absl::flat_hash_map<std::string, std::vector<int64_t>> coordinates_;
};

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_POINTS_H_
