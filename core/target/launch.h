#ifndef KDYNO_CORE_TARGET_LAUNCH_H_
#define KDYNO_CORE_TARGET_LAUNCH_H_

#include "absl/status/status.h"
#include "core/target/target.h"
#include "kdyno/v1/input.pb.h"

namespace kdyno {

// InvalidArgument, with the limit, unless some GPU that fits `target` can make the launch. The
// kernel's own registers and static shared memory may still forbid it.
absl::Status CheckLaunch(const v1::Launch& launch, const Target& target);

}  // namespace kdyno

#endif  // KDYNO_CORE_TARGET_LAUNCH_H_
