// The limits that runner.proto states, which the coordinator enforces and clients check early.
#ifndef KDYNO_CORE_BASE_API_LIMITS_H_
#define KDYNO_CORE_BASE_API_LIMITS_H_

#include <cstdint>

namespace kdyno {

inline constexpr int kMaxMessageBytes = 64 << 20;

// A call holds the queue's lock, and so delays heartbeats, for a time that grows with its futures.
// This many take a small part of a lease.
inline constexpr int kMaxFuturesPerCall = 50'000;

inline constexpr int64_t kMaxArtifactBytes = int64_t{4} << 30;

// Of any timeout or budget: a year. Far more would overflow a clock's nanoseconds.
inline constexpr double kMaxSeconds = 365 * 24 * 3600;

// Inputs of a batch that ask for one group, whose sandboxes are all alive at once.
inline constexpr int kMaxTogether = 64;

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_API_LIMITS_H_
