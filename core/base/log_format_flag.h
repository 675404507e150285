#ifndef KDYNO_CORE_BASE_LOG_FORMAT_FLAG_H_
#define KDYNO_CORE_BASE_LOG_FORMAT_FLAG_H_

#include <string>

#include "CLI/CLI.hpp"
#include "core/base/logging.h"

namespace kdyno {

// --log-format, which the coordinator and the worker both take.
inline void AddLogFormatFlag(CLI::App& app, LogFormat& format) {
  const auto set = [&format](const std::string& name) {
    format = name == "json" ? LogFormat::kJson : LogFormat::kText;
  };
  app.add_option_function<std::string>("--log-format", set, "Of standard error")
      ->option_text("text|json [text]")
      ->check(CLI::IsMember({"text", "json"}));
}

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_LOG_FORMAT_FLAG_H_
