// Builds that end within a time. A kernel that does not build is an error.
#ifndef KDYNO_CLIENT_DOCTOR_TRIAL_BUILD_H_
#define KDYNO_CLIENT_DOCTOR_TRIAL_BUILD_H_

#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "core/target/target.h"
#include "kdyno/v1/input.pb.h"

namespace kdyno {

// Whether a build or a group could start soon, and not on a core where something is being timed.
bool SomeCoreIsFree(const std::stop_token& stop);

// The suffix of `file_name` tells the language.
absl::StatusOr<v1::Kernel> TryToCompile(std::string_view file_name, std::string_view source,
                                        const Target& target, Artifacts& artifacts,
                                        const std::stop_token& stop);

// The workload's default schedule.
absl::StatusOr<v1::Kernel> TryToGenerate(const std::string& workload, const Target& target,
                                         Artifacts& artifacts, const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_TRIAL_BUILD_H_
