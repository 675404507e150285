// The cores of an AArch64 machine, which need not be alike, as Linux describes them.
#ifndef KDYNO_CORE_TARGET_ARM_CORES_H_
#define KDYNO_CORE_TARGET_ARM_CORES_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace kdyno {

struct ArmCore {
  std::string design;  // Its implementer and part: "0x41/0xd0b".
  std::string name;    // LLVM's, or "generic".
  std::string model;   // Equal where times compare: "brcm,bcm2712 at 2.4 GHz (cortex-a76)".
  // These two are 0 where Linux does not say.
  int64_t capacity;
  int64_t top_khz;
};

// By CPU number.
using ArmCores = std::map<int, ArmCore>;

// From `proc` and `sys` under `root`. On another architecture there are none.
ArmCores ReadArmCores(const std::filesystem::path& root = "/");

// Those of `cpus` that are like the fastest of them, in their order.
std::vector<int> FastestAlike(const ArmCores& cores, std::span<const int> cpus);

// Each instruction-set feature that the auxiliary vector's AT_HWCAP and AT_HWCAP2 report on, by
// LLVM's name, and whether it is there. LLVM's own detection misses dotprod, i8mm and most others.
std::map<std::string, bool> ArmFeatures(uint64_t hwcap, uint64_t hwcap2);

}  // namespace kdyno

#endif  // KDYNO_CORE_TARGET_ARM_CORES_H_
