#ifndef KDYNO_CLIENT_DOCTOR_FINDING_H_
#define KDYNO_CLIENT_DOCTOR_FINDING_H_

#include <cstdint>
#include <string>

namespace kdyno {

// What one check of `kdyno doctor` found.
struct Finding {
  enum Level : uint8_t {
    kOk,
    kSkipped,  // There is nothing to check, or another failure is in the way.
    kWarning,
    kFailed,
  };

  Level level;
  std::string message;
  std::string remedy = {};  // Every warning and failure has one.
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_FINDING_H_
