// A refusal that will pass, such as one for a quota, says when to try again.
#ifndef KDYNO_CORE_BASE_RETRY_DELAY_H_
#define KDYNO_CORE_BASE_RETRY_DELAY_H_

#include <chrono>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace kdyno {

// Names the status's payload, and the call's trailer.
inline constexpr char kRetryDelayKey[] = "retry-after-ms";

inline absl::Status WithRetryDelay(absl::Status status, std::chrono::milliseconds delay) {
  status.SetPayload(kRetryDelayKey, absl::Cord(std::string_view(absl::StrCat(delay.count()))));
  return status;
}

inline std::optional<std::chrono::milliseconds> RetryDelayOf(const absl::Status& status) {
  const std::optional<absl::Cord> payload = status.GetPayload(kRetryDelayKey);
  uint32_t count;
  if (!payload || !absl::SimpleAtoi(std::string(*payload), &count)) return std::nullopt;
  return std::chrono::milliseconds(count);
}

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_RETRY_DELAY_H_
