// The instructions that compute one register from others.
#ifndef KDYNO_TESTS_EMULATOR_ARITHMETIC_H_
#define KDYNO_TESTS_EMULATOR_ARITHMETIC_H_

#include <array>
#include <cstdint>
#include <functional>

#include "tests/emulator/ptx.h"

namespace emulator {

using Sources = std::array<uint64_t, 4>;
// Bits beyond a type's own are ignored in the sources, and arbitrary in the result.
using Operation = std::function<uint64_t(const Sources&)>;

Operation OperationOf(const Instruction& instruction);

}  // namespace emulator

#endif  // KDYNO_TESTS_EMULATOR_ARITHMETIC_H_
