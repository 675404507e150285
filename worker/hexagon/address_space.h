#ifndef KDYNO_WORKER_HEXAGON_ADDRESS_SPACE_H_
#define KDYNO_WORKER_HEXAGON_ADDRESS_SPACE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "core/hexagon/harness/mailbox.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// With the heap and the guards, more would not fit in 32 bits.
inline constexpr int64_t kMostHexagonTensorBytes = 512 << 20;

// Where a kernel finds its arguments: a stack and each tensor's region, with pages that fault on
// both sides of each. Offsets are from the first address that the harness has reserved.
class AddressSpace {
 public:
  struct GuardHit {
    int argument;
    int64_t offset;  // From its first element, in bytes.
  };

  explicit AddressSpace(std::vector<SandboxArgument> arguments);

  // Tells the harness what to map.
  void Describe(HexagonMailbox& mailbox) const;

  // Puts the arguments in registers and on the stack, as a C function takes them. The harness must
  // have started.
  void PassArguments(HexagonMailbox& mailbox) const;

  bool IsBelowStack(uint32_t offset) const { return offset < guard_bytes_; }
  std::optional<GuardHit> FindGuard(uint32_t offset) const;

 private:
  std::vector<SandboxArgument> arguments_;
  uint32_t guard_bytes_;
  std::vector<uint32_t> regions_;  // The offset of each tensor's, by argument.
  uint32_t size_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_HEXAGON_ADDRESS_SPACE_H_
