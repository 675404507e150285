#ifndef KDYNO_WORKER_MEASURE_FIXTURE_CACHE_H_
#define KDYNO_WORKER_MEASURE_FIXTURE_CACHE_H_

#include <cstdint>
#include <list>
#include <memory>
#include <string>

#include "core/base/mutex.h"
#include "core/runner/fixture.h"

namespace kdyno {

// Keeps the most recently used fixtures that fit in a bound. Thread-safe.
class FixtureCache {
 public:
  explicit FixtureCache(int64_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Or null.
  std::shared_ptr<const Fixture> Find(const std::string& key);

  void Insert(const std::string& key, std::shared_ptr<const Fixture> fixture);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Fixture> fixture;
  };

  const int64_t capacity_bytes_;
  Mutex mutex_;
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);  // The latest first.
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_FIXTURE_CACHE_H_
