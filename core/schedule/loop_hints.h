// The attributes that add to a loop's body, or change it, once it is built.
#ifndef KDYNO_CORE_SCHEDULE_LOOP_HINTS_H_
#define KDYNO_CORE_SCHEDULE_LOOP_HINTS_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "core/schedule/iter_var_attr.h"
#include "core/schedule/program.h"

namespace kdyno {

// Gives `loop` the prefetches and the pragmas of `attr`.
absl::Status ApplyHints(const IterVarAttr& attr, const std::map<std::string, Buffer>& buffers,
                        For& loop);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_LOOP_HINTS_H_
