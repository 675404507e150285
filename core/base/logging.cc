#include "core/base/logging.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "core/base/file.h"
#include "core/base/json_line.h"

namespace kdyno {
namespace {

LogOptions& Options() {
  static absl::NoDestructor<LogOptions> options;
  return *options;
}

const char* NameOf(LogLevel level) {
  if (level == LogLevel::kInfo) return "info";
  return level == LogLevel::kWarning ? "warning" : "error";
}

LogLevel LevelOf(absl::LogSeverity severity) {
  if (severity == absl::LogSeverity::kInfo) return LogLevel::kInfo;
  return severity == absl::LogSeverity::kWarning ? LogLevel::kWarning : LogLevel::kError;
}

class AbseilSink : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    // The libraries' news is of no use to an operator.
    if (entry.log_severity() == absl::LogSeverity::kInfo) return;
    Log({LevelOf(entry.log_severity()),
         "message",
         std::string(entry.text_message()),
         {{"source", absl::StrCat(entry.source_basename(), ":", entry.source_line())}}});
  }
};

}  // namespace

void StartLogging(LogOptions options) {
  Options() = std::move(options);
  static absl::NoDestructor<AbseilSink> sink;
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(sink.get());
}

void Log(const LogRecord& record) {
  if (record.level < Options().least) return;
  WriteAll(STDERR_FILENO, FormatLogLine(record, Options(), absl::Now())).IgnoreError();
}

void LogFailure(std::string_view program, std::string_view cause) {
  if (Options().format == LogFormat::kJson)
    return Log({LogLevel::kError, "failed", std::string(cause)});
  WriteAll(STDERR_FILENO, absl::StrCat(program, ": ", cause, "\n")).IgnoreError();
}

std::string FormatLogLine(const LogRecord& record, const LogOptions& options, absl::Time time) {
  const std::string stamp = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
  if (options.format == LogFormat::kJson) {
    std::map<std::string, std::string> fields = {{"time", stamp},
                                                 {"level", NameOf(record.level)},
                                                 {"program", options.program},
                                                 {"event", std::string(record.event)},
                                                 {"message", record.message}};
    fields.insert(record.fields.begin(), record.fields.end());
    return JsonLine(fields);
  }
  // Messages quote what users and workers sent, which must not pass for a line of its own.
  std::string message = record.message;
  std::ranges::replace_if(message, absl::ascii_iscntrl, ' ');
  const std::string level =
      record.level == LogLevel::kInfo ? "" : absl::StrCat(NameOf(record.level), ": ");
  return absl::StrCat(stamp, " ", options.program, ": ", level, message, "\n");
}

}  // namespace kdyno
