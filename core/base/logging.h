// The log of a coordinator or a worker, on standard error. docs/monitoring.md lists its events.
#ifndef KDYNO_CORE_BASE_LOGGING_H_
#define KDYNO_CORE_BASE_LOGGING_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace kdyno {

enum class LogLevel : uint8_t { kInfo, kWarning, kError };
enum class LogFormat : uint8_t { kText, kJson };

struct LogOptions {
  std::string program = "kdyno";
  LogFormat format = LogFormat::kText;
  LogLevel least = LogLevel::kWarning;
};

struct LogRecord {
  LogLevel level = LogLevel::kInfo;
  std::string_view event;  // A name for programs to match on, which never changes.
  std::string message;     // For people. It repeats whatever matters of `fields`.
  std::map<std::string, std::string> fields = {};
};

// Call it once, before any other thread starts. Abseil's LOG, which gRPC uses, then comes here too.
void StartLogging(LogOptions options);

// Thread-safe.
void Log(const LogRecord& record);

// Why the program is about to fail. As text it is a plain error message, with no time.
void LogFailure(std::string_view program, std::string_view cause);

// One line with its newline, whatever the record holds.
std::string FormatLogLine(const LogRecord& record, const LogOptions& options, absl::Time time);

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_LOGGING_H_
