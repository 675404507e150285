// Tells a kernel's author how a sandbox died.
#ifndef KDYNO_WORKER_SANDBOX_DIAGNOSIS_H_
#define KDYNO_WORKER_SANDBOX_DIAGNOSIS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/runner/runner.h"
#include "core/runner/tensor_spec.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

RunnerResult DiagnoseDeath(int wait_status, const CrashReport& report,
                           std::span<const TensorSpec> tensors);

// `caller` is a symbol, or empty.
RunnerResult ForbiddenCall(std::string_view caller, std::string_view system_call);

// "4 bytes past the end of argument 2 (element 16385 of f32:128x128)", for an offset in bytes from
// the tensor's first element.
std::string DescribeStrayAccess(const TensorSpec& tensor, int64_t offset);

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_DIAGNOSIS_H_
