// Whether a user may queue more. A refusal that will pass has a retry delay.
#ifndef KDYNO_SERVER_QUEUE_QUOTAS_H_
#define KDYNO_SERVER_QUEUE_QUOTAS_H_

#include <cstdint>
#include <map>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kdyno/v1/admin.pb.h"

namespace kdyno {

inline constexpr absl::Duration kQuotaPeriod = absl::Hours(24);

// `queued` are unfinished already.
absl::Status CheckQueued(std::string_view user, const v1::Allowance& allowance, int64_t queued,
                         int64_t more);

// `usage` is as from JobStore::ReadUsage, for the period.
absl::Status CheckDeviceTime(std::string_view user, const v1::Allowance& allowance,
                             const std::map<absl::Time, double>& usage, absl::Time now);

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_QUOTAS_H_
