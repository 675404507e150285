// The parts that every exported header has.
#ifndef KDYNO_CORE_EXPORT_HEADER_TEXT_H_
#define KDYNO_CORE_EXPORT_HEADER_TEXT_H_

#include <string>
#include <string_view>

#include "core/op/workload.h"
#include "core/schedule/trace.h"
#include "core/target/target.h"

namespace kdyno::header_text {

// `text` may be a user's, so it must not end the comment, or draw a compiler's warning.
std::string Comment(std::string_view text);

// What was compiled, for what, and how.
std::string Origin(const Workload& workload, const Target& target, const Trace& trace);

// What a caller must pass. `macros` is the prefix of the header's.
std::string Tensors(const Computation& computation, std::string_view macros);

// The suffix keeps a tensor's name from being a keyword or a macro.
inline std::string ParameterOf(const Tensor& tensor) { return tensor.name + "_data"; }

}  // namespace kdyno::header_text

#endif  // KDYNO_CORE_EXPORT_HEADER_TEXT_H_
