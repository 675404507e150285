#include "core/schedule/tensor_intrinsic.h"

#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"

namespace kdyno {
namespace {

Computation DotProducts(Dtype a_dtype, Dtype b_dtype, int64_t lanes, int64_t depth) {
  const Var j{"j", lanes};
  const Var k{"k", depth};
  const Expr a(a_dtype, Expr::Read{"a", {k}});
  const Expr b(b_dtype, Expr::Read{"b", {j, k}});
  return {{{"a", a_dtype, {depth}}, {"b", b_dtype, {lanes, depth}}},
          {{"c", {j}, Cast(Dtype::kI32, a) * Cast(Dtype::kI32, b), Reducer::kSum, {k}}},
          {"c"}};
}

Computation SumOfBytes(int64_t count) {
  const Var k{"k", count};
  const Expr a(Dtype::kI8, Expr::Read{"a", {k}});
  return {
      {{"a", Dtype::kI8, {count}}}, {{"c", {}, Cast(Dtype::kI32, a), Reducer::kSum, {k}}}, {"c"}};
}

Computation MatrixProduct(Dtype factors, Dtype sums, int64_t depth) {
  const Var i{"i", 16};
  const Var j{"j", 16};
  const Var k{"k", depth};
  const Expr a(factors, Expr::Read{"a", {i, k}});
  const Expr b(factors, Expr::Read{"b", {k, j}});
  return {{{"a", factors, {i.extent, depth}}, {"b", factors, {depth, j.extent}}},
          {{"c", {i, j}, Cast(sums, a) * Cast(sums, b), Reducer::kSum, {k}}},
          {"c"}};
}

}  // namespace

std::span<const TensorIntrinsic> TensorIntrinsics() {
  static const absl::NoDestructor<std::vector<TensorIntrinsic>> kIntrinsics({
      {"dot_i8x4", "8 dot products of 4 int8 values", DotProducts(Dtype::kI8, Dtype::kI8, 8, 4)},
      {"dot_i8x4_vnni", "16 dot products of 4 int8 values, by VNNI",
       DotProducts(Dtype::kI8, Dtype::kI8, 16, 4)},
      {"dot_u8x4_vnni", "16 dot products of 4 int8 and 4 uint8 values, by VNNI",
       DotProducts(Dtype::kI8, Dtype::kU8, 16, 4)},
      {"dot_i16x2", "8 dot products of 2 int16 values",
       DotProducts(Dtype::kI16, Dtype::kI16, 8, 2)},
      {"dot_i8x4_hvx", "32 dot products of 4 int8 values, by vrmpy",
       DotProducts(Dtype::kI8, Dtype::kI8, 32, 4)},
      {"dot_u8x4_hvx", "32 dot products of 4 int8 and 4 uint8 values, by vrmpy",
       DotProducts(Dtype::kI8, Dtype::kU8, 32, 4)},
      {"dot_i16x2_hvx", "32 dot products of 2 int16 values, by vdmpy",
       DotProducts(Dtype::kI16, Dtype::kI16, 32, 2)},
      {"sum_i8x32_hvx", "the sum of 32 int8 values, by Hexagon's scalar vrmpy", SumOfBytes(32)},
      {"mma_f16", "a product of 16x16 f16 matrices, by a warp",
       MatrixProduct(Dtype::kF16, Dtype::kF32, 16), /*by_warp=*/true},
      {"mma_bf16", "a product of 16x16 bf16 matrices, by a warp",
       MatrixProduct(Dtype::kBf16, Dtype::kF32, 16), /*by_warp=*/true},
      {"mma_i8", "a product of 16x32 and 32x16 int8 matrices, by a warp",
       MatrixProduct(Dtype::kI8, Dtype::kI32, 32), /*by_warp=*/true},
  });
  return *kIntrinsics;
}

absl::StatusOr<const TensorIntrinsic*> FindTensorIntrinsic(std::string_view name) {
  std::string known;
  for (const TensorIntrinsic& intrinsic : TensorIntrinsics()) {
    if (intrinsic.name == name) return &intrinsic;
    absl::StrAppend(&known, known.empty() ? "" : ", ", intrinsic.name);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no tensor intrinsic '", name, "'; there are ", known));
}

// As in two of PTX's m16n8 accumulators, side by side.
std::array<Index, 2> PlaceOfSum(const Index& lane, const Index& sum) {
  return {Mod(FloorDiv(sum, 2), 2) * 8 + FloorDiv(lane, 4),
          FloorDiv(sum, 4) * 8 + Mod(lane, 4) * 2 + Mod(sum, 2)};
}

}  // namespace kdyno
