#include "core/search/tuner/tuner.h"

#include <set>
#include <stdexcept>

#include "core/base/status_matchers.h"
#include "core/search/mutators/built_in.h"
#include "core/search/space.h"
#include "core/search/tuner/fake_farm.h"

namespace kdyno::search {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::Property;
using ::testing::SizeIs;

using Answer = FakeFarm::Answer;
using Mutant = absl::StatusOr<std::optional<Trace>>;

constexpr char kMatmul[] = "matmul:m=96,n=384,k=64";
constexpr char kTiny[] = "matmul:m=1,n=2,k=2";

void AddTask(TuneJob& job, const std::string& spelling, double weight = 0) {
  v1::TuneTask& task = *job.spec.add_tasks();
  task.mutable_workload()->set_spelling(spelling);
  task.set_weight(weight);
}

TuneJob JobOf(int64_t trials, const std::string& spelling = kMatmul) {
  TuneJob job;
  AddTask(job, spelling);
  job.spec.set_trials(trials);
  job.spec.mutable_placement()->set_target(Target::Parse("llvm -mcpu=znver3")->ToJson());
  job.spec.mutable_placement()->set_device_model("made up");
  return job;
}

// In the order measured, without the finals.
std::vector<std::string> Tried(const FakeFarm& farm) {
  std::vector<std::string> programs;
  for (const RunnerInput& input : farm.inputs) {
    if (!input.timing().together()) programs.push_back(input.kernel().artifact());
  }
  return programs;
}

std::vector<std::string> Recorded(const FakeFarm& farm) {
  std::vector<std::string> programs;
  for (const v1::Record& record : farm.records) {
    if (record.final_rounds() == 0) programs.push_back(record.program());
  }
  return programs;
}

size_t Distinct(const std::vector<std::string>& all) {
  return std::set(all.begin(), all.end()).size();
}

const v1::Record& Best(const FakeFarm& farm) { return farm.progress.tasks(0).best(); }

auto HasStatus(v1::Status status) { return Property(&v1::Record::status, status); }

TEST(TuneTest, MeetsItsTrialsAndMeasuresNothingTwice) {
  for (const v1::Strategy strategy : {v1::STRATEGY_EVOLUTION, v1::STRATEGY_RANDOM}) {
    for (const int trials : {1, 2, 21}) {
      FakeFarm farm;
      farm.slots = [] { return 3; };
      TuneJob job = JobOf(trials);
      job.spec.set_strategy(strategy);
      ASSERT_OK(farm.Run(job));
      EXPECT_THAT(Tried(farm), SizeIs(trials));
      EXPECT_EQ(Distinct(Recorded(farm)), trials);
      EXPECT_EQ(farm.progress.tasks(0).trials(), trials);
      EXPECT_FALSE(farm.progress.tasks(0).exhausted());
      EXPECT_FALSE(farm.progress.in_finals());
      EXPECT_THAT(farm.records, SizeIs(trials + 1));
      EXPECT_GE(farm.records.back().final_rounds(), 3);
      EXPECT_EQ(Best(farm).SerializeAsString(), farm.records.back().SerializeAsString());
    }
  }
}

TEST(TuneTest, QueuesNothingThatIsBeyondAGpu) {
  const Target target = *Target::Parse(
      "cuda -arch=sm_80 -max_threads_per_block=128 -max_shared_memory_per_block=16384 "
      "-registers_per_block=16384");
  const std::string spelling = "matmul:m=1024,n=1024,k=1024,dtype=f16";
  TuneJob job = JobOf(40, spelling);
  job.spec.mutable_placement()->set_target(target.ToJson());
  FakeFarm farm;
  ASSERT_OK(farm.Run(job));
  EXPECT_EQ(Distinct(Recorded(farm)), 40);
  for (const v1::Record& record : farm.records) {
    const Trace trace = *FromMessage(record.trace());
    EXPECT_OK(CheckFits(*Schedule::Replay(ParseWorkload(spelling)->computation, trace), target));
  }
}

TEST(TuneTest, BeginsWithTheDefaultScheduleAndDescribesIt) {
  FakeFarm farm;
  TuneJob job = JobOf(1);
  job.spec.set_cold(true);
  job.spec.mutable_limits()->set_timeout_s(3);
  ASSERT_OK(farm.Run(job));
  const RunnerInput& input = farm.inputs[0];
  EXPECT_EQ(input.check().op().spelling(), kMatmul);
  EXPECT_OK(ValidateOp(input));
  EXPECT_EQ(input.placement().device_model(), "made up");
  EXPECT_EQ(input.limits().timeout_s(), 3);
  EXPECT_TRUE(input.timing().cold());

  const v1::Record& record = farm.records[0];
  const Target target = *Target::Parse(record.target());
  EXPECT_EQ(*FromMessage(record.trace()),
            DefaultSchedule(ParseWorkload(kMatmul)->computation, target)->trace());
  EXPECT_EQ(record.version(), 1);
  EXPECT_EQ(record.device_model(), "made up");
  EXPECT_TRUE(record.checked() && record.cold());
  EXPECT_DOUBLE_EQ(record.gflops(), 2e-9 * 96 * 384 * 64 / record.time_s());
  EXPECT_THAT(farm.progress.tasks(0).improvements(),
              ElementsAre(Property(&v1::Improvement::trial, 1)));
}

TEST(TuneTest, EvolutionBeatsRandomSearch) {
  double product = 1;
  for (const uint64_t seed : {1, 2, 3}) {
    TuneJob job = JobOf(48);
    job.spec.set_seed(seed);
    FakeFarm evolved;
    ASSERT_OK(evolved.Run(job));
    job.spec.set_strategy(v1::STRATEGY_RANDOM);
    FakeFarm drawn;
    ASSERT_OK(drawn.Run(job));
    product *= Best(evolved).time_s() / Best(drawn).time_s();
  }
  EXPECT_LT(std::cbrt(product), 0.95);
}

TEST(TuneTest, TheSeedDecidesTheCandidates) {
  const auto tried = [](uint64_t seed) {
    FakeFarm farm;
    TuneJob job = JobOf(24);
    job.spec.set_seed(seed);
    EXPECT_OK(farm.Run(job));
    return Tried(farm);
  };
  const std::vector<std::string> first = tried(7);
  EXPECT_EQ(tried(7), first);
  EXPECT_NE(tried(8), first);
}

TEST(TuneTest, ASmallSpaceIsExhausted) {
  for (const v1::Strategy strategy : {v1::STRATEGY_EVOLUTION, v1::STRATEGY_RANDOM}) {
    FakeFarm farm;
    TuneJob job = JobOf(100'000, kTiny);
    job.spec.set_strategy(strategy);
    ASSERT_OK(farm.Run(job));
    EXPECT_TRUE(farm.progress.tasks(0).exhausted());
    EXPECT_EQ(Distinct(Tried(farm)), farm.progress.tasks(0).trials());
    EXPECT_GT(Best(farm).final_rounds(), 0);
  }
}

TEST(TuneTest, ACandidatesFailureIsATrial) {
  FakeFarm farm;
  farm.answer = [&](const RunnerInput& input) {
    return farm.inputs.size() <= 3 ? FailedResult(v1::STATUS_CRASH, "SIGSEGV") : farm.Ok(input);
  };
  farm.on_build = [builds = 0](v1::Kernel& kernel) mutable {
    if (++builds == 5) kernel.mutable_build()->set_error("too large");
    return absl::OkStatus();
  };
  ASSERT_OK(farm.Run(JobOf(16)));
  const v1::TaskProgress& task = farm.progress.tasks(0);
  EXPECT_EQ(task.trials(), 16);
  EXPECT_THAT((std::map<std::string, int64_t>(task.failures().begin(), task.failures().end())),
              ElementsAre(Pair("build_error", 1), Pair("crash", 3)));
  EXPECT_THAT(farm.records, Contains(AllOf(HasStatus(v1::STATUS_CRASH),
                                           Property(&v1::Record::message, "SIGSEGV"))));
  EXPECT_EQ(Best(farm).status(), v1::STATUS_OK);
}

TEST(TuneTest, TheFarmsFailuresAreRetriedAndNeverRecorded) {
  FakeFarm farm;
  const std::vector<Answer> mishaps = {
      FailedResult(v1::STATUS_NO_WORKER, ""), FailedResult(v1::STATUS_WORKER_LOST, ""),
      FailedResult(v1::STATUS_CANCELLED, ""), absl::UnavailableError("unreachable")};
  std::set<std::pair<std::string, bool>> seen;
  farm.answer = [&](const RunnerInput& input) -> Answer {
    const bool is_new = seen.emplace(input.kernel().artifact(), input.timing().together()).second;
    return is_new && seen.size() % 3 != 0 ? mishaps[seen.size() % 4] : farm.Ok(input);
  };
  farm.on_build = [builds = 0](v1::Kernel&) mutable {
    return ++builds == 4 ? absl::InternalError("no process") : absl::OkStatus();
  };
  ASSERT_OK(farm.Run(JobOf(16)));
  EXPECT_THAT(farm.records, AllOf(SizeIs(17), Each(HasStatus(v1::STATUS_OK))));
  EXPECT_EQ(Distinct(Tried(farm)), 16);
  EXPECT_EQ(Distinct(Recorded(farm)), 16);
  EXPECT_THAT(farm.progress.tasks(0).failures(), IsEmpty());
}

TEST(TuneTest, AFarmThatKeepsFailingEndsTheJob) {
  FakeFarm farm;
  farm.slots = [] { return 2; };
  farm.answer = [&](const RunnerInput& input) -> Answer {
    return farm.batches == 1 ? Answer(farm.Ok(input)) : absl::ResourceExhaustedError("disk full");
  };
  const absl::Status status = farm.Run(JobOf(1000));
  EXPECT_THAT(status, FailsWith("the runner: disk full"));
  EXPECT_TRUE(absl::IsResourceExhausted(status));
  EXPECT_THAT(farm.records, SizeIs(1));
}

TEST(TuneTest, WhatCannotHealEndsTheJobAtOnce) {
  RunnerResult timeless;
  timeless.set_status(v1::STATUS_OK);
  for (const auto& [result, message] :
       {std::pair(FailedResult(v1::STATUS_REFERENCE_ERROR, "too large"), "too large"),
        std::pair(timeless, "an ok result with the time 0")}) {
    FakeFarm farm;
    farm.answer = [&](const RunnerInput&) { return result; };
    EXPECT_THAT(farm.Run(JobOf(8)), FailsWith(message));
    EXPECT_THAT(farm.inputs, SizeIs(1));
    EXPECT_THAT(farm.records, IsEmpty());
  }
}

TEST(TuneTest, AFailedCommitEndsTheJob) {
  FakeFarm farm;
  farm.on_commit = [&] {
    return farm.records.empty() ? absl::OkStatus() : absl::DataLossError("no disk");
  };
  EXPECT_EQ(farm.Run(JobOf(100)), absl::DataLossError("no disk"));
}

TEST(TuneTest, AStopKeepsWhatIsKnownAndTheJobResumes) {
  FakeFarm farm;
  farm.answer = [&](const RunnerInput& input) -> Answer {
    if (farm.inputs.size() <= 12) return farm.Ok(input);
    farm.stop.request_stop();
    return std::nullopt;
  };
  TuneJob job = JobOf(30);
  EXPECT_TRUE(absl::IsCancelled(farm.Run(job)));
  EXPECT_THAT(farm.records, SizeIs(12));
  EXPECT_EQ(farm.progress.tasks(0).trials(), 12);
  EXPECT_GT(Best(farm).time_s(), 0);
  EXPECT_TRUE(farm.futures.back()->cancel_requested());

  FakeFarm restarted;
  restarted.records = farm.records;
  job.progress = farm.progress;
  ASSERT_OK(restarted.Run(job));
  EXPECT_THAT(Tried(restarted), SizeIs(18));
  EXPECT_EQ(Distinct(Recorded(restarted)), 30);
  EXPECT_EQ(restarted.progress.tasks(0).trials(), 30);
  EXPECT_LE(Best(restarted).time_s(), Best(farm).time_s());
  EXPECT_GT(restarted.progress.elapsed_s(), farm.progress.elapsed_s());
}

TEST(TuneTest, AJobStoppedInItsFinalsResumesThere) {
  FakeFarm farm;
  farm.on_commit = [&] {
    if (farm.progress.in_finals()) farm.stop.request_stop();
    return absl::OkStatus();
  };
  TuneJob job = JobOf(4);
  EXPECT_TRUE(absl::IsCancelled(farm.Run(job)));
  FakeFarm restarted;
  restarted.records = farm.records;
  job.progress = farm.progress;
  job.spec.set_trials(100);
  ASSERT_OK(restarted.Run(job));
  EXPECT_THAT(Tried(restarted), IsEmpty());
  EXPECT_GT(Best(restarted).final_rounds(), 0);
}

TEST(TuneTest, AnotherJobBuildsOnTheRecords) {
  FakeFarm first;
  ASSERT_OK(first.Run(JobOf(24)));
  FakeFarm second;
  second.records = first.records;
  second.answer = [&](const RunnerInput& input) {
    return second.Ok(input, input.kernel().artifact() == Best(first).program() ? 1 : 10);
  };
  ASSERT_OK(second.Run(JobOf(8)));
  EXPECT_EQ(Distinct(Recorded(second)), 32);
  EXPECT_EQ(Best(second).program(), Best(first).program());

  // A like shape tries the winner's schedule straight after its default.
  FakeFarm like;
  like.records = {Best(first)};
  const std::string spelling = "matmul:m=192,n=384,k=64";
  ASSERT_OK(like.Run(JobOf(2, spelling)));
  EXPECT_EQ(*FromMessage(like.records[2].trace()), *FromMessage(Best(first).trace()));
  EXPECT_EQ(Best(like).workload().spelling(), spelling);
}

TEST(TuneTest, TimeEndsTheSearchButTheFirstCandidateMayFinish) {
  FakeFarm farm;
  TuneJob job = JobOf(0);
  job.spec.set_time_s(0.01);
  farm.answer = [](const RunnerInput&) { return std::nullopt; };
  farm.on_commit = [&] {
    if (farm.progress.elapsed_s() > job.spec.time_s() && !farm.futures.empty()) {
      farm.futures[0]->Set(farm.Ok(farm.inputs[0]));
    }
    return absl::OkStatus();
  };
  ASSERT_OK(farm.Run(job));
  EXPECT_THAT(Tried(farm), SizeIs(1));
  EXPECT_THAT(farm.records, SizeIs(1));
  EXPECT_GT(Best(farm).time_s(), 0);
  for (const auto& future : farm.futures) EXPECT_TRUE(future->Done() || future->cancel_requested());
}

TEST(TuneTest, TheClockStandsStillWithNoWorker) {
  FakeFarm farm;
  farm.slots = [&, polls = 0]() mutable {
    if (++polls == 5) farm.stop.request_stop();
    return 0;
  };
  TuneJob job = JobOf(0);
  job.spec.set_time_s(0.001);
  EXPECT_TRUE(absl::IsCancelled(farm.Run(job)));
  EXPECT_EQ(farm.progress.elapsed_s(), 0);
  EXPECT_THAT(farm.inputs, IsEmpty());
}

TEST(TuneTest, EverySlotGetsABatch) {
  FakeFarm farm;
  farm.slots = [] { return 6; };
  farm.answer = [&](const RunnerInput& input) -> Answer {
    if (farm.batches == 7) farm.stop.request_stop();
    return farm.batches == 1 ? Answer(farm.Ok(input)) : std::nullopt;
  };
  EXPECT_TRUE(absl::IsCancelled(farm.Run(JobOf(100))));
  EXPECT_EQ(farm.batches, 7);
}

TEST(TuneTest, TasksShareTheTrialsByWeight) {
  FakeFarm farm;
  TuneJob job = JobOf(60);
  AddTask(job, "matmul:m=96,n=384,k=72", 50);
  job.spec.set_strategy(v1::STRATEGY_RANDOM);
  ASSERT_OK(farm.Run(job));
  const auto& tasks = farm.progress.tasks();
  EXPECT_EQ(tasks[0].trials() + tasks[1].trials(), 60);
  EXPECT_GT(tasks[0].trials(), 1);
  EXPECT_GT(tasks[1].trials(), 3 * tasks[0].trials());
  EXPECT_GT(tasks[0].best().final_rounds(), 0);
  EXPECT_GT(tasks[1].best().final_rounds(), 0);
}

// The third candidate once seems the best by far. In the finals it is `in_finals`.
void MakeOneLucky(FakeFarm& farm, const std::function<Answer(const RunnerInput&)>& in_finals) {
  farm.answer = [&farm, in_finals](const RunnerInput& input) -> Answer {
    const bool lucky = farm.inputs.size() >= 3 && input.name() == farm.inputs[2].name();
    if (lucky && input.timing().together()) return in_finals(input);
    RunnerResult result = farm.Ok(input);
    result.set_time_s(input.timing().together() ? 1.25 : lucky ? 0.8 : 1);
    return result;
  };
}

TEST(TuneTest, ALuckyDrawDoesNotWin) {
  FakeFarm farm;
  MakeOneLucky(farm, [&](const RunnerInput& input) {
    RunnerResult result = farm.Ok(input);
    result.set_time_s(1.3);
    return result;
  });
  ASSERT_OK(farm.Run(JobOf(8)));
  EXPECT_EQ(farm.progress.tasks(0).improvements().rbegin()->time_s(), 0.8);
  EXPECT_NE(Best(farm).program(), Tried(farm)[2]);
  EXPECT_EQ(Best(farm).time_s(), 1.25);
}

TEST(TuneTest, AFinalistThatFailsDoesNotWin) {
  FakeFarm farm;
  MakeOneLucky(farm, [](const RunnerInput&) { return FailedResult(v1::STATUS_WRONG_RESULT, ""); });
  ASSERT_OK(farm.Run(JobOf(8)));
  EXPECT_NE(Best(farm).program(), Tried(farm)[2]);
  EXPECT_GT(Best(farm).final_rounds(), 0);
  EXPECT_EQ(farm.progress.tasks(0).trials(), 8);
  EXPECT_EQ(farm.progress.tasks(0).failures().at("wrong_result"), 1);
  EXPECT_THAT(farm.records, Contains(AllOf(HasStatus(v1::STATUS_WRONG_RESULT),
                                           Property(&v1::Record::program, Tried(farm)[2]))));
}

TEST(TuneTest, ALaterPassDoesNotClearAProgramThatWasWrong) {
  FakeFarm first;
  ASSERT_OK(first.Run(JobOf(1)));
  FakeFarm second;
  second.records = first.records;
  second.records[0].set_status(v1::STATUS_WRONG_RESULT);
  second.records[1].set_time_s(1e-12);
  second.answer = [&](const RunnerInput& input) {
    EXPECT_NE(input.kernel().artifact(), Best(first).program());
    return second.Ok(input);
  };
  ASSERT_OK(second.Run(JobOf(2)));
  EXPECT_NE(Best(second).program(), Best(first).program());
}

TEST(TuneTest, AUsersMutantsAreMeasuredAndItHoldsNoCore) {
  FakeFarm farm;
  TuneJob job = JobOf(8);
  const Trace plain = {{"split", {"c.k", 5}}};
  job.mutators = DefaultLLVM();
  job.mutators.push_back({MakeMutator("Plain",
                                      [&](const TuneContext&, const Trace&, Random&) -> Mutant {
                                        EXPECT_FALSE(farm.computing);
                                        return plain;
                                      }),
                          0.1});
  ASSERT_OK(farm.Run(job));
  const auto is_plain = [&](const v1::Record& record) {
    return record.final_rounds() == 0 && *FromMessage(record.trace()) == plain;
  };
  EXPECT_EQ(std::ranges::count_if(farm.records, is_plain), 1);
}

TEST(TuneTest, AMutatorThatGivesNothingLeavesTheSearchToDraws) {
  FakeFarm farm;
  TuneJob job = JobOf(16);
  job.mutators = {{MakeMutator("Away", [](auto&&...) -> Mutant { return std::nullopt; }), 1}};
  ASSERT_OK(farm.Run(job));
  EXPECT_EQ(Distinct(Recorded(farm)), 16);
}

TEST(TuneTest, AFaultyMutatorIsNamedAndTheRecordsAreKept) {
  const std::pair<MutateFunction, std::string> faults[] = {
      {[](auto&&...) -> Mutant { return absl::InternalError("lost"); }, "mutator Mine: lost"},
      {[](auto&&...) -> Mutant { throw std::runtime_error("oops"); },
       "mutator Mine: it threw: oops"},
      {[](auto&&...) -> Mutant { return Trace{{"unroll", {"c.z"}}}; },
       "mutator Mine gave an invalid trace: step 1, unroll(c.z)"}};
  for (const auto& [apply, message] : faults) {
    FakeFarm farm;
    TuneJob job = JobOf(16);
    job.mutators = {{MakeMutator("Mine", apply), 1}};
    EXPECT_THAT(farm.Run(job), FailsWith(message));
    EXPECT_THAT(farm.records, ElementsAre(HasStatus(v1::STATUS_OK)));
  }
}

TEST(TuneTest, RefusesAJobThatMakesNoSense) {
  const auto run = [](const std::function<void(TuneJob&)>& spoil) {
    TuneJob job = JobOf(4);
    spoil(job);
    return FakeFarm().Run(job);
  };
  EXPECT_THAT(run([](TuneJob& job) { job.spec.clear_tasks(); }), FailsWith("no workload"));
  EXPECT_THAT(run([](TuneJob& job) { job.spec.clear_trials(); }), FailsWith("budget"));
  EXPECT_THAT(run([](TuneJob& job) { AddTask(job, kTiny, -1); }), FailsWith("the weight -1"));
  EXPECT_THAT(run([](TuneJob& job) { job.mutators = {{MutateUnroll(), 0}}; }),
              FailsWith("no mutator has a positive weight"));
  EXPECT_THAT(run([](TuneJob& job) { job.mutators = {{MutateParallel(0), 1}}; }),
              FailsWith("max_jobs_per_core must be positive"));
}

}  // namespace
}  // namespace kdyno::search
