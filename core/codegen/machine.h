// What schedules and code generation need to know of a processor.
#ifndef KDYNO_CORE_CODEGEN_MACHINE_H_
#define KDYNO_CORE_CODEGEN_MACHINE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/dtype.h"
#include "core/schedule/gpu/gpu.h"
#include "core/target/processor.h"
#include "core/target/target.h"

namespace kdyno {

// In bytes. They are typical of a processor's family, and not measured.
struct Caches {
  int64_t l1;  // Each core's, for data.
  int64_t l2;  // Each core's, or its share.
  int64_t l3;  // Shared. Equal to l2 where there is none.
};

struct Machine {
  // A target that names no processor means this machine's, or for another architecture its
  // baseline. InvalidArgument unless it is an llvm target for x86-64 or AArch64, a hexagon target
  // with 128-byte HVX, or a cuda target for sm_75 or later, which is also its default.
  static absl::StatusOr<Machine> Of(const Target& target);

  bool Has(const std::string& feature) const { return features.contains(feature); }

  // Whether its fastest dot product of bytes takes one side unsigned.
  bool DotsUnsignedBytes() const { return vnni || hvx; }

  // In a vector. HVX has only integers of up to 32 bits, so it takes the others one by one.
  int LanesOf(Dtype dtype) const;

  std::string triple;
  Processor processor;  // Its architecture is never empty.
  FeatureSet features;

  int vector_bytes;  // The target's vector-width, in bits, can lower it.
  int vector_registers;
  bool fma;
  bool vnni;           // Whether the tensor intrinsics named _vnni are there.
  bool hvx;            // Whether it is Hexagon, and so has those named _hvx.
  int alignment = 64;  // Of every buffer, in bytes.
  int threads;
  Caches caches;

  std::optional<Gpu> gpu;  // With it, only the triple and the processor apply.
};

}  // namespace kdyno

#endif  // KDYNO_CORE_CODEGEN_MACHINE_H_
