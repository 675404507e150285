// The stored form of a trace: the Trace message, and its JSON, which users keep in files.
#ifndef KDYNO_CORE_SCHEDULE_STORED_STORED_TRACE_H_
#define KDYNO_CORE_SCHEDULE_STORED_STORED_TRACE_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/schedule/trace.h"

namespace kdyno {
namespace v1 {
// In "kdyno/v1/trace.pb.h".
class Operand;
class Trace;
}  // namespace v1

v1::Operand ToMessage(const Operand& operand);
v1::Trace ToMessage(const Trace& trace);

// Refuses a version that it does not know. Only a replay tells whether the steps make sense.
absl::StatusOr<Trace> FromMessage(const v1::Trace& message);

// A line for each step. Equal traces give equal text.
std::string TraceToJson(const Trace& trace);
absl::StatusOr<Trace> TraceFromJson(std::string_view text);

// Errors name the file.
absl::StatusOr<Trace> ReadTrace(const std::filesystem::path& path);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_STORED_STORED_TRACE_H_
