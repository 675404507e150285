#ifndef KDYNO_CLIENT_CLI_INPUTS_ARGUMENTS_H_
#define KDYNO_CLIENT_CLI_INPUTS_ARGUMENTS_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "client/cli/options.h"
#include "kdyno/v1/input.pb.h"

namespace kdyno {

// A kernel's arguments, with the elements of .npy files in `artifacts`. An error quotes its flag.
absl::StatusOr<std::vector<v1::Argument>> ParseArguments(std::span<const ArgumentFlag> flags,
                                                         Artifacts& artifacts);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_ARGUMENTS_H_
