// The instructions that a warp runs together, laid out as in the chapter "Warp Level Matrix
// Multiply-Accumulate Instructions" of the PTX manual. Nothing here comes from the code generator.
#ifndef KDYNO_TESTS_EMULATOR_WARP_H_
#define KDYNO_TESTS_EMULATOR_WARP_H_

#include <array>
#include <cstdint>
#include <functional>

#include "tests/emulator/ptx.h"

namespace emulator {

inline constexpr int kLanes = 32;
using Warp = std::array<Registers*, kLanes>;

void Shuffle(const Instruction& instruction, const Warp& warp);

using MatrixRow = std::array<uint16_t, 8>;
void LoadMatrices(const Instruction& instruction, const Warp& warp,
                  const std::function<MatrixRow(uint64_t address)>& read_shared);

void MultiplyMatrices(const Instruction& instruction, const Warp& warp);

}  // namespace emulator

#endif  // KDYNO_TESTS_EMULATOR_WARP_H_
