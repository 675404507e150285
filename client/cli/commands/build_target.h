// What to compile for, where the user's target leaves that to a worker.
#ifndef KDYNO_CLIENT_CLI_COMMANDS_BUILD_TARGET_H_
#define KDYNO_CLIENT_CLI_COMMANDS_BUILD_TARGET_H_

#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "client/cli/session.h"
#include "core/runner/runner.h"
#include "core/target/target.h"

namespace kdyno {

struct NoWorker {
  std::string mismatch;
};
using BuildTarget = std::variant<Target, NoWorker>;

inline bool IsCuda(const Target& target) { return target.kind().name == "cuda"; }

// Completes `wanted` from a worker, whose model it pins in `common`. Unless it `compiles`, it does
// not wait for one.
absl::StatusOr<BuildTarget> TargetToBuildFor(Session& session, const Target& wanted, bool compiles,
                                             RunnerInput& common);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_BUILD_TARGET_H_
