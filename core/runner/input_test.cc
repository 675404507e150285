#include "core/runner/input.h"

#include <cmath>
#include <functional>
#include <vector>

#include "core/base/digest.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

absl::Status ValidateChanged(const std::function<void(RunnerInput&, v1::Tensor&)>& change) {
  RunnerInput input;
  input.set_name("a.c");
  input.mutable_kernel()->set_artifact(DigestOf("kernel"));
  v1::Tensor& tensor = *input.add_arguments()->mutable_tensor();
  tensor.set_dtype("i8");
  tensor.set_role(v1::ROLE_IN);
  change(input, tensor);
  return ValidateInputs({&input, 1});
}

TEST(Input, EachFaultIsNamedWithItsPlace) {
  EXPECT_OK(ValidateChanged([](auto&, auto& tensor) { tensor.add_shape(0); }));
  EXPECT_THAT(ValidateChanged([](auto&, auto& tensor) { tensor.add_shape(-1); }),
              FailsWith("input 0 (a.c): argument 0: the shape -1 has a negative extent"));
  EXPECT_THAT(ValidateChanged([](auto&, auto& tensor) {
                for (const int64_t extent : {int64_t{1} << 32, int64_t{1} << 32})
                  tensor.add_shape(extent);
              }),
              FailsWith("1 TiB"));
  EXPECT_THAT(ValidateChanged([](auto&, auto& tensor) { tensor.mutable_range()->set_high(999); }),
              FailsWith("exceeds i8"));
  EXPECT_THAT(ValidateChanged([](auto&, auto& tensor) { tensor.set_data("../secret"); }),
              FailsWith("SHA-256"));
  EXPECT_THAT(
      ValidateChanged([](auto& input, auto&) { input.mutable_limits()->set_timeout_s(NAN); }),
      FailsWith("timeout_s"));
  EXPECT_THAT(ValidateChanged([](auto& input, auto&) {
                *input.mutable_check()->mutable_reference() = input.kernel();
              }),
              FailsWith("needs an output"));
}

TEST(Input, OnlySoManyAreTimedTogether) {
  RunnerInput input;
  input.mutable_kernel()->set_artifact(DigestOf("kernel"));
  input.mutable_timing()->set_together(true);
  EXPECT_OK(ValidateInputs(std::vector(64, input)));
  EXPECT_THAT(ValidateInputs(std::vector(65, input)), FailsWith("the limit is 64"));
}

TEST(Input, WhatFailedToBuildNeedsNoArtifact) {
  RunnerInput input;
  EXPECT_THAT(ValidateInput(input), FailsWith("artifact"));
  input.mutable_kernel()->mutable_build()->set_error("a.c:3: error");
  EXPECT_OK(ValidateInput(input));
  EXPECT_TRUE(ArtifactsOf(input).empty());
}

}  // namespace
}  // namespace kdyno
