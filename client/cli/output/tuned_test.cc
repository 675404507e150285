// A job's result as JSON, as text and as a page.
#include "client/cli/output/tuned.h"

#include "client/cli/output/page.h"
#include "client/cli/output/plot.h"
#include "core/base/status_matchers.h"
#include "google/protobuf/text_format.h"

namespace kdyno {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

v1::Tuning TwoLayers() {
  v1::Tuning tuning;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"pb(
        spec {
          tasks {
            name: "up"
            workload { spelling: "matmul:m=8,n=4,k=2" }
            weight: 3
          }
          tasks {
            workload { spelling: "softmax:m=8,n=4" }
            weight: 1
          }
          time_s: 30
        }
        progress {
          elapsed_s: 12
          tasks {
            best { time_s: 0.25 gflops: 80 checked: true }
            trials: 10
            failures { key: "timeout" value: 1 }
            improvements { trial: 1 time_s: 1 }
            improvements { trial: 5 time_s: 0.2 }
          }
          tasks {
            best { time_s: 0.25 gflops: 40 checked: true }
            trials: 5
            failures { key: "timeout" value: 2 }
          }
        })pb",
      &tuning));
  return tuning;
}

std::vector<Tuned> TunedIn(const v1::Tuning& job) { return TunedOf(job.spec(), job.progress()); }

TEST(Tuned, TheLastLineWeighsTheOthers) {
  const std::string lines = TunedJson({}, TunedIn(TwoLayers()));
  EXPECT_THAT(lines, HasSubstr(R"("weight":3,"time_s":0.25,"gflops":80,)"));
  EXPECT_THAT(lines, EndsWith(R"({"workloads":2,"time_s":1,"gflops":70,"checked":true,"trials":15,)"
                              R"("failures":{"timeout":3},"target":null,"device_model":""})"
                              "\n"));
  EXPECT_THAT(TunedText(TunedIn(TwoLayers())), AllOf(HasSubstr("75%"), HasSubstr("3 timeout")));
  EXPECT_EQ(ProgressText(TwoLayers()), "12/30 s, 15 trials, best 1 s, 70.0 GFLOP/s (3 timeout)");
}

TEST(Tuned, ThereIsNoTotalWhileOneLacksAKernel) {
  v1::Tuning tuning = TwoLayers();
  tuning.mutable_progress()->mutable_tasks()->RemoveLast();
  EXPECT_THAT(TunedJson({}, TunedIn(tuning)), HasSubstr(R"({"workloads":2,"checked":false,)"));
  EXPECT_THAT(ProgressText(tuning), HasSubstr("kernels for 1 of 2"));
}

TEST(Tuned, NamesAreDistinctIdentifiersWhateverAClientSent) {
  v1::TuneSpec spec;
  for (const char* name : {"", "Softmax_m8", "../up", "3x3"}) {
    v1::TuneTask& task = *spec.add_tasks();
    task.set_name(name);
    task.mutable_workload()->set_spelling("softmax:m=8");
  }
  std::vector<std::string> names;
  for (const Tuned& one : TunedOf(spec, {})) names.push_back(one.name);
  EXPECT_THAT(names, testing::ElementsAre("softmax_m8_2", "Softmax_m8", "___up", "op_3x3"));
}

TEST(Page, EscapesAllThatUsersWrote) {
  constexpr char kMarkup[] = "<script>\"&";
  v1::Tuning tuning = TwoLayers();
  tuning.set_message(kMarkup);
  tuning.mutable_spec()->mutable_placement()->set_target(kMarkup);
  v1::TuneTask& task = *tuning.mutable_spec()->mutable_tasks(0);
  task.set_name(kMarkup);
  task.mutable_workload()->set_spelling(kMarkup);
  task.mutable_workload()->set_definition(kMarkup);
  v1::TaskProgress& progress = *tuning.mutable_progress()->mutable_tasks(0);
  progress.mutable_best()->set_device_model(kMarkup);
  (*progress.mutable_failures())[kMarkup] = 1;
  EXPECT_THAT(
      ReportPage(tuning, TunedIn(tuning), [&](auto&, auto) { return std::string(kMarkup); }),
      AllOf(Not(HasSubstr("<script")), HasSubstr("&lt;script&gt;&quot;&amp;")));
}

TEST(Plot, StepsUpToTheBestOnRoundAxes) {
  // 20 and then 100 GFLOP/s, from y = 270 up to 12, over 10 trials from x = 70 to 840.
  EXPECT_THAT(ConvergencePlot(TwoLayers().progress().tasks(0)),
              AllOf(HasSubstr(R"(d="M147.0 218.4H455.0V12.0H840.0")"), HasSubstr(">100</text>"),
                    HasSubstr(R"(class="final" d="M70 63.6H840")"), HasSubstr("GFLOP/s")));
}

TEST(Plot, AnOpWithNoArithmeticHasCallsForItsSpeed) {
  v1::TaskProgress progress = TwoLayers().progress().tasks(0);
  progress.mutable_best()->clear_gflops();
  EXPECT_THAT(ConvergencePlot(progress), AllOf(HasSubstr("calls per ms"), HasSubstr(">0.005<")));
}

}  // namespace
}  // namespace kdyno
