// The least of many noisy times is a lucky one. So the best few are measured again side by side,
// and judged only by that.
#ifndef KDYNO_CORE_SEARCH_TUNER_FINALS_H_
#define KDYNO_CORE_SEARCH_TUNER_FINALS_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kdyno/v1/tuning.pb.h"

namespace kdyno::search {

// Up to `count` different programs from ok records: the last winner, the fastest, and by turns the
// next fastest and the leader of another batch. A batch's records share their create_time.
std::vector<v1::Record> ChooseFinalists(std::vector<v1::Record> records, size_t count);

// Knows each finalist by its program's digest.
class Finals {
 public:
  struct Winner {
    std::string program;
    double seconds;  // Its median.
    int rounds;
  };

  explicit Finals(const std::vector<std::string>& programs);

  // Who is in the next round. Empty when it is over.
  std::vector<std::string> Entrants() const;

  // The times of all entrants that have not failed.
  void AddRound(const std::map<std::string, double>& seconds);
  void Disqualify(const std::string& program) { times_.erase(program); }

  std::optional<Winner> winner() const;

 private:
  struct Standing {
    std::string program;
    double ratio;  // The median of its time over the others' in the same round.
  };

  // Of those that have been in the most rounds, the best first.
  std::vector<Standing> Standings() const;
  size_t Rounds() const;

  std::map<std::string, std::vector<double>> times_;  // In each of its rounds.
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_FINALS_H_
