#ifndef KDYNO_COMPILER_ANSWER_H_
#define KDYNO_COMPILER_ANSWER_H_

#include "kdyno/v1/compiler.pb.h"

namespace kdyno {

// Schedules the workload, and makes the product. Equal requests get equal responses.
v1::CompileResponse Answer(const v1::CompileRequest& request);

}  // namespace kdyno

#endif  // KDYNO_COMPILER_ANSWER_H_
