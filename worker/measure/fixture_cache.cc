#include "worker/measure/fixture_cache.h"

#include <algorithm>
#include <utility>

namespace kdyno {
namespace {

// Also bounds the search, and the cost of fixtures with no elements.
constexpr size_t kMostEntries = 256;

}  // namespace

std::shared_ptr<const Fixture> FixtureCache::Find(const std::string& key) {
  const MutexLock lock(mutex_);
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, entry);
  return entry->fixture;
}

void FixtureCache::Insert(const std::string& key, std::shared_ptr<const Fixture> fixture) {
  const MutexLock lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
  entries_.push_front({key, std::move(fixture)});
  int64_t bytes = 0;
  for (const Entry& entry : entries_) bytes += entry.fixture->MemoryBytes();
  // The latest stays whatever its size, or each group of a tuning run would evaluate it again.
  while (entries_.size() > 1 && (bytes > capacity_bytes_ || entries_.size() > kMostEntries)) {
    bytes -= entries_.back().fixture->MemoryBytes();
    entries_.pop_back();
  }
}

}  // namespace kdyno
