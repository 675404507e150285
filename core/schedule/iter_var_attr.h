#ifndef KDYNO_CORE_SCHEDULE_ITER_VAR_ATTR_H_
#define KDYNO_CORE_SCHEDULE_ITER_VAR_ATTR_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kdyno {

enum class IterType : uint8_t { kSerial, kUnrolled, kVectorized, kParallel, kTensorized };

// Whether the code holds every iteration, so that their number must be constant.
constexpr bool IsExpanded(IterType type) {
  return type == IterType::kUnrolled || type == IterType::kVectorized;
}

constexpr std::string_view NameOf(IterType type) {
  constexpr std::string_view kNames[] = {"serial", "unrolled", "vectorized", "parallel",
                                         "tensorized"};
  return kNames[static_cast<int>(type)];
}

inline constexpr std::string_view kAutoUnrollMaxStep = "auto_unroll_max_step";
inline constexpr std::string_view kSpreadPrefetch = "spread_prefetch";
inline constexpr std::string_view kPipelineStages = "pipeline_stages";
inline constexpr std::string_view kResidentBlocks = "resident_blocks";

// All that a schedule says of one loop, besides its place. Schedule documents each primitive.
struct IterVarAttr {
  // Set by Unroll, Vectorize, Parallel and Tensorize.
  IterType iter_type = IterType::kSerial;
  // Set by Bind.
  std::string bind_thread;
  // Set by Prefetch: tensors, and how many iterations ahead each is fetched.
  std::vector<std::string> prefetch_data;
  std::vector<int64_t> prefetch_offset;
  // Set by Tensorize.
  std::string tensor_intrin;
  // Set by StorageAlign.
  int64_t dim_align_factor = 0;
  int64_t dim_align_offset = 0;
  // Set by Pragma.
  std::vector<std::string> pragma_keys;
  std::vector<int64_t> pragma_values;

  bool operator==(const IterVarAttr&) const = default;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_ITER_VAR_ATTR_H_
