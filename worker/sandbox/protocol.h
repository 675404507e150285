// What the agent, the zygote and a sandbox say to one another. All three are one build on one
// machine, so messages are plain structs. The zygote links no Protobuf: every library that it maps
// slows every fork.
#ifndef KDYNO_WORKER_SANDBOX_PROTOCOL_H_
#define KDYNO_WORKER_SANDBOX_PROTOCOL_H_

#include <sched.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/base/dtype.h"

namespace kdyno {

inline constexpr size_t kMaxSandboxArguments = 256;
inline constexpr size_t kMaxSandboxDimensions = 32;
inline constexpr size_t kMaxSandboxLibraries = 64;

// The kernel's artifact, as a link in the scratch folder. Libraries lie beside it.
inline constexpr char kKernelLink[] = "./kernel";
inline constexpr char kDeviceCodeLink[] = "./.device_code";

// The zygote's end of its socket to the agent.
inline constexpr int kZygoteSocket = 3;

// The only descriptor that a Hexagon sandbox may execute.
inline constexpr int kSimulatorDescriptor = 16;

// Text cut to a size. Reading it is safe whatever the bytes are.
template <size_t kSize>
class FixedText {
 public:
  void Set(std::string_view text) { bytes_[text.copy(bytes_.data(), kSize - 1)] = '\0'; }
  std::string_view view() const { return {bytes_.data(), strnlen(bytes_.data(), kSize)}; }

 private:
  std::array<char, kSize> bytes_;
};

// What a zygote's sandboxes are for, which decides what they may use.
enum class SandboxProfile : uint8_t { kCpu, kCuda, kHexagon };

// The zygote's first argument.
constexpr std::string_view NameOf(SandboxProfile profile) {
  if (profile == SandboxProfile::kHexagon) return "hexagon";
  return profile == SandboxProfile::kCuda ? "cuda" : "cpu";
}

// The zygote's first message: what this host can enforce.
struct Protections {
  bool landlock = false;
  bool seccomp = false;
};

struct ZygoteRequest {
  enum Kind : int32_t {
    kLaunch,   // With the descriptors below attached. The answer is a pid, or -errno.
    kReap,     // Kills `pid` if it lives. The answer is its wait status, or -errno.
    kDiscard,  // Kills `pid`, with no answer.
  };
  enum Descriptor : uint8_t { kBlock, kArena, kChannel, kOutput, kDescriptors };

  Kind kind = kLaunch;
  pid_t pid = 0;
};

// A tensor's place in the arena's file. Its region is whole pages: red zone, elements, red zone.
struct TensorPlace {
  size_t region_offset;
  size_t region_size;
  size_t front_size;
  size_t size;
};

// The byte that fills a tensor's red zones. Around an input it reads as NaN, so that a value read
// from there spoils the result. Around an output it is tiny, so that adding to it shows, and
// differs by tensor, so that copying does.
constexpr uint8_t RedZonePaint(bool writable, size_t argument) {
  return writable ? 0x11 + argument % 16 : 0xff;
}

struct SandboxArgument {
  bool is_tensor;
  bool writable;
  Dtype dtype;
  uint64_t scalar_bits;
  TensorPlace place;
  int32_t rank;
  std::array<int64_t, kMaxSandboxDimensions> shape;
};

// A sandbox's last words.
struct CrashReport {
  int32_t signal;
  int32_t system_call;  // With SIGSYS.
  // The rest of these are set for a bad memory access.
  int32_t has_address;
  int32_t is_write;                // Or -1, if that is not known.
  int32_t overflowed_stack_bytes;  // The size of the stack, if it ran past that.
  int32_t argument;                // Whose guard pages were hit, or -1.
  int64_t address;                 // Relative to that argument's first element, if there is one.
  FixedText<512> function;
  FixedText<512> caller;  // The innermost of the kernel's own functions, if `function` is not one.
};

// Memory that the agent shares with one sandbox. Kernel code can write all of it, so the agent
// trusts none of it. Only pages that are touched cost anything.
struct SharedBlock {
  // From the sandbox.
  std::atomic<uint64_t> calls_done;
  CrashReport crash;
  FixedText<2048> error;

  // From the agent, before the fork.
  cpu_set_t cpus;
  uint64_t layout_seed;  // If not 0, it moves the stack, the heap and the code.
  size_t argument_count;
  size_t library_count;
  FixedText<1024> entry;
  FixedText<4096> scratch_folder;
  std::array<SandboxArgument, kMaxSandboxArguments> arguments;
  std::array<FixedText<256>, kMaxSandboxLibraries> libraries;
};

// Sets of arguments, by position.
using ArgumentSet = std::bitset<kMaxSandboxArguments>;

struct CallRequest {
  int64_t calls = 1;
  // Put back to their present values between calls, outside the time.
  ArgumentSet restore;
  // Report which of these the kernel stores to, even if it changes nothing. That takes time.
  ArgumentSet watch;
};

// A sandbox replies once it is confined, once it has loaded the kernel, and to each CallRequest.
struct SandboxReply {
  enum class Outcome : int32_t {
    kDone,
    // SharedBlock::error has the cause of these.
    kRefused,  // It cannot load, or does not take these arguments.
    kRaised,
    kOutOfMemory,
    kBroken,  // The device failed, and no kernel is to blame.
  };

  Outcome outcome = Outcome::kDone;

  int32_t preempted = 0;  // Another process took a good part of `seconds`.
  int32_t has_checksum = 0;
  // Of the writable tensors at the moment of return, if other threads could still change them.
  uint64_t checksum = 0;
  double seconds = 0;  // Of all the calls.
  int64_t peak_resident_bytes = 0;
  ArgumentSet written;
};

inline uint64_t AddToChecksum(uint64_t checksum, std::string_view bytes) {
  size_t offset = 0;
  for (uint64_t word; offset + sizeof word <= bytes.size(); offset += sizeof word) {
    std::memcpy(&word, &bytes[offset], sizeof word);
    checksum += word;
  }
  for (const char byte : bytes.substr(offset)) checksum += static_cast<unsigned char>(byte);
  return checksum;
}

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_PROTOCOL_H_
