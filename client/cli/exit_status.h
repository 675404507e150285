#ifndef KDYNO_CLIENT_CLI_EXIT_STATUS_H_
#define KDYNO_CLIENT_CLI_EXIT_STATUS_H_

#include <cstdint>

namespace kdyno {

// In rising order of gravity: where several apply, the greatest is returned.
enum class ExitStatus : uint8_t {
  kSuccess = 0,
  kCandidateFailed = 1,
  kCheckFailed = kCandidateFailed,
  kWrongCall = 2,
  kNoCoordinator = 3,
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_EXIT_STATUS_H_
