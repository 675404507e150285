#include "client/own_code.h"

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/base/digest.h"
#include "core/base/status_matchers.h"
#include "core/runner/result.h"
#include "core/schedule/stored/stored_trace.h"

namespace kdyno {
namespace {

using testing::HasSubstr;

v1::MutateAnswer Mutate(const MutateFunction& apply, const std::string& name_in_job = "Mine") {
  v1::TuneSpec spec;
  spec.add_tasks()->mutable_workload()->set_spelling("softmax:m=2,n=2");
  spec.add_mutators()->set_name(name_in_job);
  v1::MutateCall call;
  call.set_call(7);
  call.set_target("llvm");
  *call.mutable_trace() = ToMessage(Trace());
  return MutateAnswerer({{MakeMutator("Mine", apply), 1}}).Answer(spec, call);
}

TEST(OwnCode, AMutatorGetsItsTaskAndAnswersWithATrace) {
  const auto name_workload = [](const TuneContext& context, const Trace&, Random&) {
    return std::optional(Trace{{context.workload.spelling}});
  };
  const v1::MutateAnswer answer = Mutate(name_workload);
  EXPECT_EQ(answer.call(), 7);
  ASSERT_EQ(answer.trace().steps_size(), 1);
  EXPECT_EQ(answer.trace().steps(0).primitive(), "softmax:m=2,n=2");
  EXPECT_THAT(Mutate(name_workload, "Other").error(), HasSubstr("no mutator of this name"));
}

TEST(OwnCode, ARunnerFindsItsObjects) {
  v1::MeasureCall call;
  call.add_inputs()->mutable_kernel()->set_artifact(DigestOf("object"));
  call.add_artifacts()->set_data("object");
  const auto quote = [](std::span<const RunnerInput> inputs, const Artifacts& objects) {
    return std::vector{
        FailedResult(v1::STATUS_CRASH, *objects.Find(inputs[0].kernel().artifact()))};
  };
  EXPECT_EQ(AnswerWith(quote, call).results(0).message(), "object");
}

TEST(OwnCode, WhatIsThrownOrReturnedAsAnErrorIsAnswered) {
  using Results = absl::StatusOr<std::vector<RunnerResult>>;
  EXPECT_THAT(
      Mutate([](auto&&...) -> std::optional<Trace> { throw std::runtime_error("oops"); }).error(),
      HasSubstr("oops"));
  EXPECT_THAT(
      AnswerWith([](auto&&...) -> Results { throw std::runtime_error("\xff"); }, {}).error(),
      HasSubstr("threw: ?"));
  EXPECT_NE(AnswerWith([](auto&&...) -> Results { return absl::UnknownError(""); }, {}).error(),
            "");
  EXPECT_THAT(AnswerWith(nullptr, {}).error(), HasSubstr("no runner"));
}

TEST(OwnCode, ARunnerNeedsItsName) {
  v1::TuneSpec spec;
  EXPECT_THAT(AddToSpec({.runner_name = "mine"}, spec), FailsWith("both"));
}

}  // namespace
}  // namespace kdyno
