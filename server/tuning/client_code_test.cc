// The stand-ins and the board, with the test as the client.
#include "server/tuning/client_code.h"

#include <chrono>
#include <cmath>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/digest.h"
#include "core/base/status_matchers.h"
#include "core/schedule/stored/stored_trace.h"

namespace kdyno {
namespace {

RunnerResult Timed(double time_s, v1::Status status = v1::STATUS_OK) {
  RunnerResult result;
  result.set_status(status);
  result.set_time_s(time_s);
  return result;
}

class ClientCodeTest : public testing::Test {
 protected:
  ClientCodeTest() {
    spec_.set_client_runner("mine");
    spec_.mutable_placement()->set_device_model("runner:mine");
    spec_.add_tasks()->mutable_workload()->set_spelling("softmax:m=1,n=1");
    spec_.add_tasks()->mutable_workload()->set_spelling("softmax:m=2,n=2");
    spec_.add_mutators()->set_name("MutateUnroll");
    spec_.add_mutators()->set_on_client(true);
    mutator_ = MutatorsOf(spec_, board_, {})->at(1).mutator->Clone();
    EXPECT_OK(mutator_->InitializeWithTuneContext(
        {*ParseWorkload("softmax:m=2,n=2"), *Target::Parse("llvm")}));
  }

  void Attach() {
    reader_ = board_.NewReader();
    board_.StartAnswering(reader_.id);
    EXPECT_TRUE(Next().has_tuning());
  }

  v1::TuneResponse Next() { return *board_.Next(reader_, kNever).value(); }

  auto Apply() {
    return std::async(std::launch::async, [this] {
      Random random(1);
      return mutator_->Apply({{"unroll", {"y.i"}}}, random);
    });
  }

  RunnerFutures Measure(int count) {
    RunnerInput input;
    input.mutable_kernel()->set_artifact(DigestOf("object"));
    return runner_.Run(std::vector(count, input)).value();
  }

  void Answer(const v1::TuneResponse& call, const std::vector<RunnerResult>& results,
              const std::string& error = "") {
    v1::TuneRequest answer;
    answer.mutable_measured()->set_call(CallOf(call));
    answer.mutable_measured()->mutable_results()->Assign(results.begin(), results.end());
    answer.mutable_measured()->set_error(error);
    EXPECT_OK(board_.Answer(answer));
  }

  v1::TuneSpec spec_;
  Board board_{{}};
  Board::Reader reader_ = {};
  std::unique_ptr<Mutator> mutator_;
  ClientRunner runner_{spec_, board_,
                       [](const v1::Kernel&, v1::MeasureCall&) { return absl::OkStatus(); }};
};

TEST_F(ClientCodeTest, AMutatorReturnsTheClientsTraceOrItsError) {
  Attach();
  auto mutant = Apply();
  const v1::MutateCall call = Next().mutate();
  EXPECT_EQ(std::pair(call.task(), call.mutator()), std::pair(1, 1));
  v1::TuneRequest answer;
  answer.mutable_measured()->set_call(call.call());
  EXPECT_THAT(board_.Answer(answer), FailsWith("other kind"));
  answer.mutable_mutated()->set_call(call.call());
  const Trace other = {{"vectorize", {"y.j"}}};
  *answer.mutable_mutated()->mutable_trace() = ToMessage(other);
  ASSERT_OK(board_.Answer(answer));
  EXPECT_EQ(mutant.get().value(), other);

  mutant = Apply();
  answer.mutable_mutated()->set_call(CallOf(Next()));
  answer.mutable_mutated()->set_error("it raised");
  ASSERT_OK(board_.Answer(answer));
  EXPECT_THAT(mutant.get(), FailsWith("it raised"));
  EXPECT_THAT(board_.Answer({}), FailsWith("must be an answer"));
}

TEST_F(ClientCodeTest, AMutatorChangesNothingWhileItsClientIsAway) {
  EXPECT_EQ(Apply().get().value(), std::nullopt);
  Attach();
  auto mutant = Apply();
  Next();
  board_.StopAnswering(reader_.id);
  EXPECT_EQ(mutant.get().value(), std::nullopt);
}

TEST_F(ClientCodeTest, ASlowMutatorIsNotAskedAgainUntilItHasAnswered) {
  Attach();
  // A call whose deadline passes before it is sent does not count against the client.
  std::optional<v1::TuneResponse> missed;
  while (!missed) {
    const TimePoint deadline = After(std::chrono::steady_clock::now(), 0.01);
    auto asked =
        std::async(std::launch::async, [&] { board_.Ask(v1::MutateCall(), deadline, {}); });
    missed = board_.Next(reader_, deadline).value();
    asked.wait();
  }
  EXPECT_FALSE(board_.Ask(v1::MutateCall(), kNever, {}).has_value());

  v1::TuneRequest answer;
  answer.mutable_mutated()->set_call(CallOf(*missed));
  ASSERT_OK(board_.Answer(answer));
  const auto mutant = Apply();
  EXPECT_TRUE(Next().has_mutate());
  board_.StopAnswering(reader_.id);
  mutant.wait();
}

TEST_F(ClientCodeTest, ABatchWaitsForAClientAndGoesToTheNextIfThatLeaves) {
  const RunnerFutures futures = Measure(2);
  Attach();
  EXPECT_EQ(Next().measure().inputs_size(), 2);
  board_.StopAnswering(reader_.id);
  Attach();
  Answer(Next(), {Timed(3), Timed(4, v1::STATUS_CRASH)});
  EXPECT_EQ(futures[0]->Result()->time_s(), 3);
  EXPECT_EQ(futures[0]->Result()->device_model(), "runner:mine");
  EXPECT_EQ(futures[1]->Result()->status(), v1::STATUS_CRASH);
  EXPECT_EQ(futures[1]->Result()->time_s(), 0);
}

TEST_F(ClientCodeTest, WhatIsCancelledEndsAtOnceAndIsNotSent) {
  Attach();
  Measure(1);
  const v1::TuneResponse first = Next();
  const RunnerFutures futures = Measure(3);
  futures[0]->Cancel();
  EXPECT_EQ(futures[0]->Result()->status(), v1::STATUS_CANCELLED);
  Answer(first, {Timed(1)});
  EXPECT_EQ(Next().measure().inputs_size(), 2);
}

TEST_F(ClientCodeTest, ARunnersBadAnswerIsAnErrorThatNamesIt) {
  Attach();
  const auto outcome = [&](const std::vector<RunnerResult>& results,
                           const std::string& error = "") {
    const RunnerFutures futures = Measure(1);
    Answer(Next(), results, error);
    return futures[0]->Result();
  };
  EXPECT_THAT(outcome({}, "it raised"), FailsWith("the runner mine failed: it raised"));
  EXPECT_THAT(outcome({Timed(1), Timed(1)}), FailsWith("2 results for 1 inputs"));
  EXPECT_THAT(outcome({Timed(1, v1::STATUS_UNSPECIFIED)}), FailsWith("the status"));
  for (const double time_s : {0.0, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_THAT(outcome({Timed(time_s)}), FailsWith("a positive number of seconds"));
  }
}

}  // namespace
}  // namespace kdyno
