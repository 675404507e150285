// Which of a series' records is the one to use.
#ifndef KDYNO_SERVER_TUNING_RANKING_H_
#define KDYNO_SERVER_TUNING_RANKING_H_

#include <set>
#include <span>
#include <string>

#include "server/store/tuning_store.h"

namespace kdyno {

// Whether the status shows a fault of the program, and not merely that it met a limit.
bool Condemns(v1::Status status);

// Null if no record is ok. `condemned` programs take no part.
//
// The winner of finals has beaten all that its job knew, whatever their times say, since a
// machine's speed drifts. Among the unbeaten, as after a cancelled job or an import, the fastest is
// best, and one that was measured only once must be so by more than luck.
const RecordSummary* ChooseBest(std::span<const RecordSummary> records,
                                const std::set<std::string>& condemned);

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_RANKING_H_
