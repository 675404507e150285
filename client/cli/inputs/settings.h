// What the flags of a measuring command ask for, apart from its files.
#ifndef KDYNO_CLIENT_CLI_INPUTS_SETTINGS_H_
#define KDYNO_CLIENT_CLI_INPUTS_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "client/build/builder.h"
#include "client/cli/options.h"
#include "core/runner/runner.h"

namespace kdyno {

// As ParseSeconds, but not zero.
absl::StatusOr<double> ParseTimeout(std::string_view flag, const std::string& text);

// The API reads a count of zero as "the default", which nobody means by typing it.
absl::Status RequirePositive(std::string_view flag, std::optional<int64_t> count);

absl::StatusOr<v1::Placement> PlacementOf(const MeasureOptions& options);
absl::StatusOr<v1::Limits> LimitsOf(const MeasureOptions& options);

// All that the command's inputs share, validated. Its kernel and its reference, if it has one, name
// an empty artifact until they are built.
absl::StatusOr<RunnerInput> CommonInput(const MeasureOptions& options, Artifacts& artifacts);

absl::StatusOr<BuildOptions> BuildOptionsOf(const MeasureOptions& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_SETTINGS_H_
