#include "core/search/tuner/pool.h"

#include <algorithm>
#include <functional>

#include "core/base/status_macros.h"
#include "core/search/mutators/decisions.h"

namespace kdyno::search {
namespace {

constexpr size_t kMostEntries = 256;

// In scores, which are shares of the best throughput.
constexpr double kDoubt = 0.03;
constexpr double kForSameStructure = 0.01;
constexpr double kForSameScore = 0.03;  // The model cannot tell them apart.

}  // namespace

std::vector<Pool::Entry>::iterator Pool::Find(const std::string& program) {
  return std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.candidate.program == program; });
}

bool Pool::Add(Candidate candidate, bool from_user) {
  if (taken_.contains(candidate.program)) return false;
  if (const auto found = Find(candidate.program); found != entries_.end()) {
    found->from_user |= from_user;
    return false;
  }
  const size_t structure = std::hash<std::string>()(StructureOf(candidate.trace));
  entries_.push_back({std::move(candidate), structure, from_user});
  return true;
}

bool Pool::Claim(const Candidate& candidate) {
  if (const auto found = Find(candidate.program); found != entries_.end()) entries_.erase(found);
  return taken_.insert(candidate.program).second;
}

absl::Status Pool::Rank(const CostModel& model, Random& random) {
  if (model.trained()) {
    std::vector<Features> programs;
    programs.reserve(entries_.size());
    for (const Entry& entry : entries_) programs.push_back(entry.candidate.features);
    KDYNO_ASSIGN_OR_RETURN(const std::vector<float> scores, model.Predict(programs));
    for (size_t i = 0; i < entries_.size(); ++i) entries_[i].score = scores[i];
  } else {
    for (Entry& entry : entries_) entry.score = random.Uniform(0, 1);
  }
  std::ranges::stable_sort(entries_, std::greater(), &Entry::score);
  if (entries_.size() > kMostEntries) {
    entries_.erase(entries_.begin() + kMostEntries, entries_.end());
  }
  return absl::OkStatus();
}

std::vector<Candidate> Pool::Take(size_t count, size_t from_users, Random& random) {
  std::vector<double> merits;
  merits.reserve(entries_.size());
  for (const Entry& entry : entries_) merits.push_back(entry.score + random.Uniform(0, kDoubt));
  std::vector<Candidate> chosen;
  while (chosen.size() < count && !entries_.empty()) {
    const auto rank = [&](size_t i) {
      return std::pair(chosen.size() < from_users && entries_[i].from_user, merits[i]);
    };
    size_t best = 0;
    for (size_t i = 1; i < entries_.size(); ++i) {
      if (rank(i) > rank(best)) best = i;
    }
    Entry entry = std::move(entries_[best]);
    entries_.erase(entries_.begin() + best);
    merits.erase(merits.begin() + best);
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].structure == entry.structure) merits[i] -= kForSameStructure;
      if (entries_[i].score == entry.score) merits[i] -= kForSameScore;
    }
    taken_.insert(entry.candidate.program);
    chosen.push_back(std::move(entry.candidate));
  }
  return chosen;
}

}  // namespace kdyno::search
