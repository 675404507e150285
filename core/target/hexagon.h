// What code is built for, given a hexagon target.
#ifndef KDYNO_CORE_TARGET_HEXAGON_H_
#define KDYNO_CORE_TARGET_HEXAGON_H_

#include "core/target/target.h"

namespace kdyno {

// Of HVX, and so the alignment of every tensor.
inline constexpr int kHvxVectorBytes = 128;

// The ABI is that of Qualcomm's own triple, whatever the target's mtriple says.
inline constexpr char kHexagonTriple[] = "hexagon-unknown-linux-musl";

inline bool IsHexagon(const Target& target) { return target.kind().name == "hexagon"; }

// With what it leaves open filled in: V66, and the core's own version of HVX with 128-byte vectors,
// unless its mattr has -hvx.
Target WithHexagonDefaults(const Target& target);

}  // namespace kdyno

#endif  // KDYNO_CORE_TARGET_HEXAGON_H_
