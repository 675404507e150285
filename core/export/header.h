#ifndef KDYNO_CORE_EXPORT_HEADER_H_
#define KDYNO_CORE_EXPORT_HEADER_H_

#include <string>
#include <string_view>

#include "core/op/workload.h"
#include "core/schedule/trace.h"
#include "core/target/target.h"

namespace kdyno {

// The header of an exported kernel, for C and C++. It tells all that a caller must know.
std::string KernelHeader(const Workload& workload, const Target& target, const Trace& trace,
                         std::string_view entry);

}  // namespace kdyno

#endif  // KDYNO_CORE_EXPORT_HEADER_H_
