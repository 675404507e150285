// Small workloads for property tests.
#ifndef KDYNO_CORE_OP_RANDOM_WORKLOAD_H_
#define KDYNO_CORE_OP_RANDOM_WORKLOAD_H_

#include <string>

#include "core/base/random.h"
#include "core/op/op.h"

namespace kdyno {

// A valid workload of at most 200,000 operations, of any built-in op, option and dtype. Its sizes
// include ones, primes, and those around the vector widths.
std::string RandomWorkloadSpelling(Random& random);
std::string RandomWorkloadSpelling(const Op& op, Random& random);

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_RANDOM_WORKLOAD_H_
