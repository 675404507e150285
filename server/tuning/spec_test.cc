#include "server/tuning/spec.h"

#include <string>

#include "core/base/status_matchers.h"
#include "core/search/mutators/built_in.h"
#include "google/protobuf/text_format.h"

namespace kdyno {
namespace {

const std::string kTask = "tasks { workload { spelling: 'matmul:m=8,n=8,k=8' } } ";

absl::StatusOr<v1::TuneSpec> Complete(const std::string& text) {
  v1::TuneSpec spec;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &spec));
  return CompleteSpec(spec);
}

TEST(CompleteSpec, MergesEqualWorkloadsAndFillsInDefaults) {
  ASSERT_OK_AND_ASSIGN(const v1::TuneSpec spec, Complete(R"pb(
                         tasks {
                           workload { spelling: 'matmul:k=8,n=8,m=4,dtype=f32' }
                           name: 'first'
                         }
                         tasks { workload { spelling: 'softmax:m=2,n=8' } }
                         tasks {
                           workload { spelling: 'matmul:m=4,n=8,k=8' }
                           weight: 2.5
                         }
                         placement { target: 'llvm -num-cores=2' }
                       )pb"));
  ASSERT_EQ(spec.tasks_size(), 2);
  EXPECT_EQ(spec.tasks(0).workload().spelling(), "matmul:m=4,n=8,k=8");
  EXPECT_EQ(spec.tasks(0).name(), "first");
  EXPECT_EQ(spec.tasks(0).weight(), 3.5);
  EXPECT_EQ(spec.time_s(), 60);
  EXPECT_EQ(spec.placement().threads(), 2);
  EXPECT_EQ(spec.strategy(), v1::STRATEGY_EVOLUTION);
  EXPECT_EQ(spec.mutators_size(), std::ssize(DefaultLLVM()));
  EXPECT_EQ(LargestTensorBytes(spec).value(), 4 * (32 + 64 + 32));
}

TEST(CompleteSpec, ReplacesASetByItsMembers) {
  ASSERT_OK_AND_ASSIGN(const v1::TuneSpec spec,
                       Complete(kTask + "mutators { name: 'DefaultLLVM' weight: 2 } "
                                        "mutators { name: 'Mine' on_client: true } trials: 5"));
  const Mutators set = DefaultLLVM();
  ASSERT_EQ(spec.mutators_size(), std::ssize(set) + 1);
  EXPECT_EQ(spec.mutators(0).name(), set[0].mutator->AsString());
  EXPECT_EQ(spec.mutators(0).weight(), 2 * set[0].weight);
  EXPECT_EQ(spec.mutators().rbegin()->weight(), 1);
  EXPECT_EQ(spec.time_s(), 0);
}

TEST(CompleteSpec, NamesEachFault) {
  EXPECT_THAT(Complete(""), FailsWith("0 workloads"));
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"tasks { workload { spelling: 'matmull' } }", "workload 2: unknown op"},
           {"tasks { workload { spelling: 'softmax:m=1,n=1' } weight: -1 }", "weight is -1"},
           {"time_s: nan", "the time is nan"},
           {"trials: -1", "trials is -1"},
           {"strategy: 9", "unknown strategy"},
           {"limits { timeout_s: -1 }", "timeout_s"},
           {"placement { target: 'cuda -arch=sm_70' }", "sm_75 and later"},
           {"placement { target: 'hexagon -mattr=-hvx' }", "needs HVX"},
           {"placement { target: 'llvm -mtriple=riscv64-linux-gnu' }", "not for riscv64"},
           {"placement { threads: -1 }", "threads"},
           {"placement { device_model: 'runner:a' }", "client_runner"},
           {"placement { device_model: 'a' } client_runner: 'a'", "drop device_model"},
           {"mutators { name: 'MutateTileSise' }", "MutateTileSize"},
           {"mutators { name: 'MutateUnroll' weight: inf }", "MutateUnroll: its weight"},
           {"mutators { on_client: true }", "needs a name"},
           {"mutators { name: 'A' on_client: true } mutators { name: 'A' on_client: true }",
            "two mutators are named A"},
       }) {
    const absl::StatusOr<v1::TuneSpec> spec = Complete(kTask + text);
    EXPECT_THAT(spec, FailsWith(message));
    EXPECT_TRUE(absl::IsInvalidArgument(spec.status())) << text;
  }
}

}  // namespace
}  // namespace kdyno
