// How many inputs go into a group.
#ifndef KDYNO_SERVER_QUEUE_GROUPING_H_
#define KDYNO_SERVER_QUEUE_GROUPING_H_

#include <cstdint>

#include "core/runner/runner.h"

namespace kdyno {

// What an input needs from the others in its group.
enum class Company : uint8_t {
  kNone,
  kPeers,  // Enough of them for a vote.
  kPair,   // The other side of a comparison.
  kAll,    // Every one that is like it.
};

Company CompanyOf(const RunnerInput& input);

// The device time that an input is taken to need until others like it have been measured.
double GuessSeconds(const RunnerInput& input);

struct GroupingFacts {
  Company company = Company::kNone;
  double seconds_each = 0;
  bool is_guess = false;  // Whether none of them has been measured yet.
  int total = 0;          // Like inputs in the batch.
  int waiting = 0;        // Those of them that are queued.
  int workers = 1;        // That can take them.
  int slots = 1;          // How many such groups those workers can run at once.
  int64_t backlog = 0;    // Those workers' unfinished inputs, of any batch.
};

// From 1 to `facts.waiting`. It leaves no small group for last, since candidates are timed against
// the others in their group.
int GroupSize(const GroupingFacts& facts);

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_GROUPING_H_
