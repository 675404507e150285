#include "core/search/tuner/finals.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/runner/statistics.h"

namespace kdyno::search {
namespace {

// No drift of the machine hides a winner behind a time that is further from the best than this.
constexpr double kMostDrift = 1.5;

constexpr size_t kFewestFinalRounds = 3;
constexpr size_t kMostFinalRounds = 7;
// After two rounds, who is this far behind is out.
constexpr double kHopeless = 1.08;

std::pair<int64_t, int32_t> TimeOf(const v1::Record& record) {
  return {record.create_time().seconds(), record.create_time().nanos()};
}

}  // namespace

std::vector<v1::Record> ChooseFinalists(std::vector<v1::Record> records, size_t count) {
  std::ranges::stable_sort(records, {}, &v1::Record::time_s);
  std::vector<v1::Record> chosen;
  std::set<std::string> programs;
  std::set<std::pair<int64_t, int32_t>> batches;
  const auto choose = [&](const v1::Record& record) {
    chosen.push_back(record);
    programs.insert(record.program());
    batches.insert(TimeOf(record));
  };
  const auto champion = std::ranges::max_element(records, {}, [](const v1::Record& record) {
    return std::pair(record.final_rounds() > 0, TimeOf(record));
  });
  if (champion != records.end() && champion->final_rounds() > 0) choose(*champion);

  while (chosen.size() < count) {
    const auto is_open = [&](const v1::Record& record) {
      return !programs.contains(record.program()) &&
             record.time_s() <= kMostDrift * records.front().time_s();
    };
    const auto leads = [&](const v1::Record& record) {
      return is_open(record) && !batches.contains(TimeOf(record));
    };
    auto next = chosen.size() % 3 == 1 ? records.end() : std::ranges::find_if(records, leads);
    if (next == records.end()) next = std::ranges::find_if(records, is_open);
    if (next == records.end()) break;
    choose(*next);
  }
  return chosen;
}

Finals::Finals(const std::vector<std::string>& programs) {
  for (const std::string& program : programs) times_[program];
}

size_t Finals::Rounds() const {
  size_t rounds = 0;
  for (const auto& [program, times] : times_) rounds = std::max(rounds, times.size());
  return rounds;
}

std::vector<Finals::Standing> Finals::Standings() const {
  const size_t rounds = Rounds();
  std::vector<Standing> standings;
  std::vector<double> log_sums(rounds);
  for (const auto& [program, times] : times_) {
    if (times.size() < rounds) continue;
    standings.push_back({program, 1});
    for (size_t i = 0; i < rounds; ++i) log_sums[i] += std::log(times[i]);
  }
  if (rounds == 0) return standings;
  for (Standing& standing : standings) {
    std::vector<double> ratios = times_.at(standing.program);
    for (size_t i = 0; i < rounds; ++i) ratios[i] /= std::exp(log_sums[i] / standings.size());
    standing.ratio = Median(std::move(ratios));
  }
  std::ranges::stable_sort(standings, {}, &Standing::ratio);
  return standings;
}

std::vector<std::string> Finals::Entrants() const {
  const size_t rounds = Rounds();
  const std::vector<Standing> standings = Standings();
  // A third leave after each round but the first.
  const size_t most = rounds < 2 ? standings.size() : (2 * standings.size() + 2) / 3;
  std::vector<std::string> entrants;
  for (size_t i = 0; i < most; ++i) {
    if (rounds >= 2 && standings[i].ratio > kHopeless * standings[0].ratio) break;
    entrants.push_back(standings[i].program);
  }
  if (rounds >= (entrants.size() > 1 ? kMostFinalRounds : kFewestFinalRounds)) return {};
  return entrants;
}

void Finals::AddRound(const std::map<std::string, double>& seconds) {
  for (const auto& [program, time] : seconds) times_.at(program).push_back(time);
}

std::optional<Finals::Winner> Finals::winner() const {
  if (Rounds() == 0) return std::nullopt;
  const std::string program = Standings().front().program;
  return Winner{program, Median(times_.at(program)), static_cast<int>(Rounds())};
}

}  // namespace kdyno::search
