// The checks that build a small kernel and run it on this machine.
#ifndef KDYNO_CLIENT_DOCTOR_KERNELS_H_
#define KDYNO_CLIENT_DOCTOR_KERNELS_H_

#include <stop_token>

#include "absl/status/statusor.h"
#include "client/doctor/finding.h"
#include "client/doctor/private_farm.h"

namespace kdyno {

struct KernelFindings {
  Finding compiler;
  Finding generator;
  Finding sandbox;
  Finding noise;
};

// `farm` may be the reason why there is none. Like any build or group, they take only cores on
// which nothing is being timed.
KernelFindings CheckKernels(const absl::StatusOr<PrivateFarm>& farm, const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_KERNELS_H_
