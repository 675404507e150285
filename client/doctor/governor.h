#ifndef KDYNO_CLIENT_DOCTOR_GOVERNOR_H_
#define KDYNO_CLIENT_DOCTOR_GOVERNOR_H_

#include <filesystem>
#include <span>

#include "client/doctor/finding.h"

namespace kdyno {

// Whether Linux holds the clocks of `cpus` steady.
Finding CheckGovernor(std::span<const int> cpus,
                      const std::filesystem::path& cpu_folder = "/sys/devices/system/cpu");

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_GOVERNOR_H_
