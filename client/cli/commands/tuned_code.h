// The code of the best schedules, from kdyno-compiler.
#ifndef KDYNO_CLIENT_CLI_COMMANDS_TUNED_CODE_H_
#define KDYNO_CLIENT_CLI_COMMANDS_TUNED_CODE_H_

#include <filesystem>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/output/tuned.h"
#include "core/compiler/compiler_process.h"

namespace kdyno {

// Tells, before any tuning, whether Export would refuse its arguments.
absl::Status CheckExport(std::span<const Tuned> tuned, const std::filesystem::path& folder,
                         std::string_view entry);

// Exports each that has a kernel, and sets its `files`. One that has a name gets a folder and a
// function of that name, with `entry` before the function's. `hurry` ends only the wait for a free
// core, since an interrupted job is exported too.
absl::Status Export(std::span<Tuned> tuned, const std::filesystem::path& folder,
                    std::string_view entry, const std::stop_token& hurry);

// Any product but an export or an object.
absl::StatusOr<std::string> TextOf(const v1::Record& record, v1::Product product,
                                   std::string_view entry, CompilerProcess& compiler);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_TUNED_CODE_H_
