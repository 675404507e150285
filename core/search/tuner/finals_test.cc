#include "core/search/tuner/finals.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kdyno::search {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

v1::Record RecordOf(const std::string& program, double seconds, int batch, int final_rounds = 0) {
  v1::Record record;
  record.set_program(program);
  record.set_time_s(seconds);
  record.mutable_create_time()->set_seconds(batch);
  record.set_final_rounds(final_rounds);
  return record;
}

std::string Chosen(const std::vector<v1::Record>& records, size_t count) {
  std::string programs;
  for (const v1::Record& record : ChooseFinalists(records, count)) programs += record.program();
  return programs;
}

TEST(ChooseFinalistsTest, ALuckyBatchDoesNotTakeEveryPlace) {
  const std::vector<v1::Record> records = {RecordOf("a", 1.00, 1), RecordOf("b", 1.01, 1),
                                           RecordOf("c", 1.02, 1), RecordOf("d", 1.03, 1),
                                           RecordOf("e", 1.20, 2), RecordOf("f", 1.21, 2),
                                           RecordOf("g", 1.30, 3), RecordOf("h", 3.00, 4)};
  EXPECT_EQ(Chosen(records, 4), "abeg");
  EXPECT_EQ(Chosen(records, 100), "abegcdf");
}

TEST(ChooseFinalistsTest, TheLastWinnerAlwaysEntersAndOnlyOnce) {
  EXPECT_EQ(Chosen({RecordOf("a", 1, 1), RecordOf("b", 1.1, 1), RecordOf("c", 1.9, 2, 5),
                    RecordOf("b", 2, 3, 5)},
                   3),
            "ba");
}

TEST(FinalsTest, RanksWithinRoundsWhileTheMachineDrifts) {
  Finals finals({"a", "b", "slow"});
  EXPECT_FALSE(finals.winner());
  finals.AddRound({{"a", 1.00}, {"b", 1.02}, {"slow", 2}});
  finals.AddRound({{"a", 1.30}, {"b", 1.33}, {"slow", 2}});
  EXPECT_THAT(finals.Entrants(), ElementsAre("a", "b"));
  finals.AddRound({{"a", 1.20}, {"b", 0.9}});
  // b has the least time and the least median, but a won two rounds of three.
  EXPECT_EQ(finals.winner()->program, "a");
  EXPECT_EQ(finals.winner()->seconds, 1.20);
  EXPECT_EQ(finals.winner()->rounds, 3);
}

TEST(FinalsTest, TheRunnerUpReturnsWhenTheLeaderFails) {
  Finals finals({"a", "b"});
  for (int i = 0; i < 2; ++i) finals.AddRound({{"a", 1}, {"b", 2}});
  finals.AddRound({{"a", 1}});
  EXPECT_THAT(finals.Entrants(), IsEmpty());
  finals.Disqualify("a");
  EXPECT_THAT(finals.Entrants(), ElementsAre("b"));
  finals.Disqualify("b");
  EXPECT_THAT(finals.Entrants(), IsEmpty());
  EXPECT_FALSE(finals.winner());
}

}  // namespace
}  // namespace kdyno::search
