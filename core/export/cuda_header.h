#ifndef KDYNO_CORE_EXPORT_CUDA_HEADER_H_
#define KDYNO_CORE_EXPORT_CUDA_HEADER_H_

#include <string>
#include <string_view>

#include "core/artifact/launch_list.h"
#include "core/op/workload.h"
#include "core/schedule/trace.h"
#include "core/target/target.h"

namespace kdyno {

// The header of a kernel that is exported as PTX, for C and C++. It launches the kernel through
// CUDA's driver.
std::string CudaKernelHeader(const Workload& workload, const Target& target, const Trace& trace,
                             const LaunchList& list, std::string_view entry);

}  // namespace kdyno

#endif  // KDYNO_CORE_EXPORT_CUDA_HEADER_H_
