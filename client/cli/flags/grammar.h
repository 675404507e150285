// The shape of a command line, as data that the parser, the help and completion all read.
#ifndef KDYNO_CLIENT_CLI_FLAGS_GRAMMAR_H_
#define KDYNO_CLIENT_CLI_FLAGS_GRAMMAR_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/cli/options.h"

namespace kdyno {

// Takes each value of a flag that may be repeated, in the order of the command line. By then
// Options::operands has those that came before it.
using Repeated = std::function<void(const std::string&)>;

// Where a flag's value goes. A bool makes the flag a switch.
using Sink = std::variant<bool*, int*, std::string*, std::optional<int>*, std::optional<int64_t>*,
                          std::optional<double>*, std::optional<std::string>*, Repeated>;

struct Flag {
  std::string names;  // "-o,--output"
  // Empty for a switch. Completion knows a value by it: see completion/values.h.
  std::string placeholder;
  Sink sink;
  std::string help;
  // Each names flags that come earlier in the command.
  std::vector<std::string> excludes = {};
  std::vector<std::string> needs = {};
};

struct FlagGroup {
  std::string heading;
  std::vector<Flag> flags;
};

struct Operand {
  enum Kind : uint8_t {
    kNone,
    kRequired,
    kOptional,
    kVerbatim,  // Required, and its words may look like flags.
    kPassedOn,  // Another program reads all that follows the command, and gives the help.
  };

  Kind kind = kNone;
  std::string placeholder = {};
  std::string help = {};
};

struct CommandSpec {
  std::string name;
  Command id = {};  // Unused if it has commands of its own.
  std::string summary;
  Operand operand = {};
  std::vector<FlagGroup> groups = {};
  std::string footer = {};  // It has the examples, which a test runs.
  std::vector<CommandSpec> commands = {};
};

// The heading under which --help itself is listed.
inline constexpr char kOwnFlags[] = "OPTIONS";

inline constexpr char kExitStatusHelp[] = R"(

Exit status: 0 success; 1 a candidate is not ok, or tuning found nothing;
2 a wrong call or unreadable input; 3 the coordinator is unreachable or refuses.)";

inline Repeated Into(std::vector<std::string>& values) {
  return [&values](const std::string& value) { values.push_back(value); };
}

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_FLAGS_GRAMMAR_H_
