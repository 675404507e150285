#ifndef KDYNO_CLIENT_CLI_FLAGS_FARM_GRAMMAR_H_
#define KDYNO_CLIENT_CLI_FLAGS_FARM_GRAMMAR_H_

#include <vector>

#include "client/cli/flags/grammar.h"

namespace kdyno {

// wait, cancel and jobs.
std::vector<CommandSpec> JobGrammar(Options& options);

// The commands that set up and look after a farm.
std::vector<CommandSpec> FarmGrammar(Options& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_FLAGS_FARM_GRAMMAR_H_
