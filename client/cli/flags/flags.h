#ifndef KDYNO_CLIENT_CLI_FLAGS_FLAGS_H_
#define KDYNO_CLIENT_CLI_FLAGS_FLAGS_H_

#include <span>
#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "client/cli/options.h"

namespace kdyno {

// The answer to --help or --version.
struct Printout {
  std::string text;
};

// Reads the arguments after the program's name.
absl::StatusOr<std::variant<Options, Printout>> ParseFlags(std::span<const std::string> arguments);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_FLAGS_FLAGS_H_
