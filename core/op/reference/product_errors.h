#ifndef KDYNO_CORE_OP_REFERENCE_PRODUCT_ERRORS_H_
#define KDYNO_CORE_OP_REFERENCE_PRODUCT_ERRORS_H_

#include <cstdint>

#include "core/op/reference/values.h"

namespace kdyno::reference {

// Adds to the variances of c[m, n] those of a[m, k] * b[k, n], in which a term has
// a^2 var(b) + var(a) b^2. All three have variances.
//
// Where a long column of `b` has elements of about one size, their mean stands for each. That takes
// next to no time, and for generated inputs is right to within a tenth of the error.
void AddProductErrors(int64_t m, int64_t n, int64_t k, const Values& a, const Values& b, Values& c);

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_PRODUCT_ERRORS_H_
