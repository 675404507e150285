// Remembers who touched each byte of a memory that threads share, and so finds a race in
// whatever order the threads happen to run.
#ifndef KDYNO_TESTS_EMULATOR_WATCHER_H_
#define KDYNO_TESTS_EMULATOR_WATCHER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>

namespace emulator {

// Who touches memory, and when.
struct Actor {
  static constexpr uint32_t kSeveral = ~0u;

  // Whether this one's access is sure to be over before that of `later` starts.
  bool Precedes(const Actor& later) const {
    return block == later.block && (phase < later.phase || thread == later.thread);
  }

  uint32_t block = 0;
  uint32_t thread = 0;
  uint32_t phase = 0;  // One more than the barriers that its block has passed. Zero for nobody.
};

// Each function throws a Fault for an access that races. None spans a multiple of 16 bytes.
class Watcher {
 public:
  // Memory that `starts_unset` must be written before it is read.
  Watcher(std::string name, bool starts_unset)
      : name_(std::move(name)), starts_unset_(starts_unset) {}

  void Read(uint64_t address, int bytes, const Actor& reader);
  // Through the cache that no write updates, so nothing in the launch may write them.
  void ReadAsConstant(uint64_t address, int bytes);
  void Write(uint64_t address, int bytes, const Actor& writer);
  // Nobody may touch the destination of an asynchronous copy, until its thread has waited for it.
  void StartCopy(uint64_t address, int bytes, const Actor& writer);
  void FinishCopy(uint64_t address, int bytes, const Actor& writer);

 private:
  static constexpr size_t kPageBytes = 256;

  struct Byte {
    Actor writer;
    Actor readers;
    bool is_copying = false;
  };

  Byte* At(uint64_t address) { return &pages_[address / kPageBytes][address % kPageBytes]; }
  void CheckWriter(const Byte& byte, const Actor& later) const;

  std::string name_;
  bool starts_unset_;
  std::unordered_map<uint64_t, std::array<Byte, kPageBytes>> pages_;
};

}  // namespace emulator

#endif  // KDYNO_TESTS_EMULATOR_WATCHER_H_
