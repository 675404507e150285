#ifndef KDYNO_CORE_BASE_VERSION_H_
#define KDYNO_CORE_BASE_VERSION_H_

namespace kdyno {

inline constexpr char kVersion[] = "0.1.0";

// The revision of proto/kdyno/v1/worker.proto that this release speaks, and the oldest that its
// coordinator serves.
inline constexpr int kWorkerProtocol = 2;
inline constexpr int kOldestWorkerProtocol = 1;

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_VERSION_H_
