// The checks of the way to a farm.
#ifndef KDYNO_CLIENT_DOCTOR_COORDINATOR_H_
#define KDYNO_CLIENT_DOCTOR_COORDINATOR_H_

#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "client/doctor/finding.h"

namespace kdyno {

struct FarmFindings {
  Finding coordinator;
  Finding certificate;
  Finding token;
  Finding workers;
  bool has_workers_token = false;  // Or another that cannot queue work.
};

// With the environment's credentials. It changes nothing there. An error if `address` or the
// credentials cannot be read; an empty `address` skips every check.
absl::StatusOr<FarmFindings> CheckFarm(const std::string& address, const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_COORDINATOR_H_
