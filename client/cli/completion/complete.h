#ifndef KDYNO_CLIENT_CLI_COMPLETION_COMPLETE_H_
#define KDYNO_CLIENT_CLI_COMPLETION_COMPLETE_H_

#include <span>
#include <string>

namespace kdyno {

// The shells' scripts run `kdyno __complete WORD...`. No help lists it.
inline constexpr char kCompleteCommand[] = "__complete";

// `words` follow the program's name, and the last is being typed. Returns a line
// "WORD\tDESCRIPTION" for each way to finish it, or else the line ":files" or ":folders", or
// nothing.
std::string Complete(std::span<const std::string> words);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMPLETION_COMPLETE_H_
