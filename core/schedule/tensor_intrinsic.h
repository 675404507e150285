#ifndef KDYNO_CORE_SCHEDULE_TENSOR_INTRINSIC_H_
#define KDYNO_CORE_SCHEDULE_TENSOR_INTRINSIC_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/op/computation.h"

namespace kdyno {

// A small sum that a machine does in a few instructions. Its code generator knows it by name, and
// refuses a target that lacks them.
struct TensorIntrinsic {
  std::string name;
  std::string description;
  // One stage, whose sum is added to what the output holds.
  Computation meaning;
  // Whether the lanes of a GPU's warp run it together. Otherwise it is a CPU's.
  bool by_warp = false;
};

// Those named dot_ are `c[j] += i32(a[k]) * i32(b[j, k])`, exact for every input:
//
//   name            operands   j    k   needs
//   dot_i8x4        i8         8    4   nothing; uses pmaddwd or sdot where there is one
//   dot_i8x4_vnni   i8         16   4   AVX-512 VNNI or AVX-VNNI
//   dot_u8x4_vnni   i8, u8     16   4   the same, and is faster; see Schedule::MakeUnsigned
//   dot_i16x2       i16        8    2   nothing; uses pmaddwd or smlal where there is one
//   dot_i8x4_hvx    i8         32   4   Hexagon
//   dot_u8x4_hvx    i8, u8     32   4   the same, and is twice as fast
//   dot_i16x2_hvx   i16        32   2   Hexagon
//
// sum_i8x32_hvx is `c += i32(a[k])` for 32 of k, which is the excess that MakeUnsigned leaves.
//
// A warp's are `c[i, j] += a[i, k] * b[k, j]` on tensor cores, for 16 of `i` and of `j`:
//
//   name       operands   sums   k    needs
//   mma_f16    f16        f32    16   sm_75
//   mma_bf16   bf16       f32    16   sm_80
//   mma_i8     i8         i32    32   sm_75
std::span<const TensorIntrinsic> TensorIntrinsics();

absl::StatusOr<const TensorIntrinsic*> FindTensorIntrinsic(std::string_view name);

inline constexpr int64_t kWarpSize = 32;
inline constexpr int64_t kSumsPerLane = 8;

// The `i` and `j` of one of the sums that a lane holds of a warp's intrinsic.
std::array<Index, 2> PlaceOfSum(const Index& lane, const Index& sum);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_TENSOR_INTRINSIC_H_
