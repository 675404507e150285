#ifndef KDYNO_CLIENT_CLI_COMPLETION_HELP_READER_H_
#define KDYNO_CLIENT_CLI_COMPLETION_HELP_READER_H_

#include <string_view>

#include "client/cli/flags/grammar.h"

namespace kdyno {

// The operand and the flags that another program's --help lists, in CLI11's layout. The flags have
// no sinks.
CommandSpec ReadHelp(std::string_view help);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMPLETION_HELP_READER_H_
