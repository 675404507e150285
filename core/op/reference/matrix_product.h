#ifndef KDYNO_CORE_OP_REFERENCE_MATRIX_PRODUCT_H_
#define KDYNO_CORE_OP_REFERENCE_MATRIX_PRODUCT_H_

#include <cstdint>

namespace kdyno::reference {

// c[m, n] += a[m, k] * b[k, n], all dense and row-major. Integers wrap around.
template <typename T>
struct MatrixProduct {
  static constexpr int64_t kDeepest = 256;  // The limit on k.

  int64_t m, n, k;
  const T* a;
  const T* b;
  T* c;
};

void Accumulate(const MatrixProduct<double>& product);
void Accumulate(const MatrixProduct<int64_t>& product);

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_MATRIX_PRODUCT_H_
