#include "server/queue/quotas.h"

#include "absl/strings/str_cat.h"
#include "core/base/retry_delay.h"
#include "core/base/text.h"

namespace kdyno {

absl::Status CheckQueued(std::string_view user, const v1::Allowance& allowance, int64_t queued,
                         int64_t more) {
  if (more <= allowance.max_queued() - queued) return absl::OkStatus();
  const std::string quota =
      absl::StrCat(user, " may have ", allowance.max_queued(), " unfinished inputs");
  if (more > allowance.max_queued()) {
    return absl::ResourceExhaustedError(
        absl::StrCat(quota, ", and this batch has ", more, ": split it"));
  }
  return WithRetryDelay(absl::ResourceExhaustedError(absl::StrCat(quota, ", and has ", queued)),
                        std::chrono::seconds(2));
}

absl::Status CheckDeviceTime(std::string_view user, const v1::Allowance& allowance,
                             const std::map<absl::Time, double>& usage, absl::Time now) {
  // From the newest hour back, to the one that has to leave the period.
  double used = 0;
  for (auto hour = usage.rbegin(); allowance.daily_device_s() > 0 && hour != usage.rend(); ++hour) {
    if ((used += hour->second) < allowance.daily_device_s()) continue;
    return WithRetryDelay(
        absl::ResourceExhaustedError(absl::StrCat(user, " has used its ",
                                                  FormatSeconds(allowance.daily_device_s()),
                                                  " of device time for 24 hours")),
        absl::ToChronoMilliseconds(hour->first + kQuotaPeriod - now + absl::Milliseconds(1)));
  }
  return absl::OkStatus();
}

}  // namespace kdyno
