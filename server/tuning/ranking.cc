#include "server/tuning/ranking.h"

#include <algorithm>
#include <vector>

namespace kdyno {
namespace {

// The fastest of some hundred single trials is lucky by about this factor.
constexpr double kLuck = 1.05;
// Two winners that are further apart never met, as when a file joins two databases.
constexpr double kMostDrift = 1.5;

bool HasBeaten(const RecordSummary& winner, const RecordSummary& other) {
  const bool earlier = other.create_time_us < winner.create_time_us;
  if (other.program == winner.program) return !other.is_final || earlier;
  if (other.is_final && other.time_s * kMostDrift < winner.time_s) return false;
  return other.serial <= winner.source.recalled_through ||
         (other.source.id == winner.source.id && earlier);
}

double Handicapped(const RecordSummary& record) {
  return record.is_final ? record.time_s : record.time_s * kLuck;
}

}  // namespace

bool Condemns(v1::Status status) {
  return status == v1::STATUS_WRONG_RESULT || status == v1::STATUS_BAD_WRITE ||
         status == v1::STATUS_CRASH || status == v1::STATUS_FORBIDDEN;
}

const RecordSummary* ChooseBest(std::span<const RecordSummary> records,
                                const std::set<std::string>& condemned) {
  std::vector<const RecordSummary*> sound, winners;
  for (const RecordSummary& record : records) {
    if (record.status != v1::STATUS_OK || condemned.contains(record.program)) continue;
    sound.push_back(&record);
    if (record.is_final) winners.push_back(&record);
  }
  const RecordSummary* best = nullptr;
  for (const RecordSummary* record : sound) {
    if (best != nullptr && Handicapped(*record) >= Handicapped(*best)) continue;
    const auto beats = [&](const RecordSummary* winner) { return HasBeaten(*winner, *record); };
    if (std::ranges::none_of(winners, beats)) best = record;
  }
  // Clocks that disagree can make winners beat each other.
  return best == nullptr && !winners.empty() ? winners.back() : best;
}

}  // namespace kdyno
