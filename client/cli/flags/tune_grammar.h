#ifndef KDYNO_CLIENT_CLI_FLAGS_TUNE_GRAMMAR_H_
#define KDYNO_CLIENT_CLI_FLAGS_TUNE_GRAMMAR_H_

#include <vector>

#include "client/cli/flags/grammar.h"

namespace kdyno {

// tune, best, records and emit.
std::vector<CommandSpec> TuneGrammar(Options& options);

// What to write once a tuning job has ended.
FlagGroup ResultFlags(const char* heading, Options& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_FLAGS_TUNE_GRAMMAR_H_
