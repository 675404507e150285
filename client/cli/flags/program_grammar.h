#ifndef KDYNO_CLIENT_CLI_FLAGS_PROGRAM_GRAMMAR_H_
#define KDYNO_CLIENT_CLI_FLAGS_PROGRAM_GRAMMAR_H_

#include "client/cli/flags/grammar.h"

namespace kdyno {

// `kdyno` with all its commands. Its flags fill in `options`, which must outlive it.
CommandSpec ProgramGrammar(Options& options);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_FLAGS_PROGRAM_GRAMMAR_H_
