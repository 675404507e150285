#ifndef KDYNO_CLIENT_CLI_FLAGS_MEASURE_GRAMMAR_H_
#define KDYNO_CLIENT_CLI_FLAGS_MEASURE_GRAMMAR_H_

#include <vector>

#include "client/cli/flags/grammar.h"

namespace kdyno {

// run, compare and build.
std::vector<CommandSpec> MeasureGrammar(Options& options);

// Where and within what limits a candidate runs.
FlagGroup RunningFlags(MeasureOptions& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_FLAGS_MEASURE_GRAMMAR_H_
