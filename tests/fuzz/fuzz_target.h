// A parser, as libFuzzer and the replay of its seeds call it.
#ifndef KDYNO_TESTS_FUZZ_FUZZ_TARGET_H_
#define KDYNO_TESTS_FUZZ_FUZZ_TARGET_H_

#include <map>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace kdyno::fuzz {

// Returns whether the parser accepted the input.
using FuzzTarget = bool (*)(std::string_view input);

// By name, which is also that of their folder of seeds.
const std::map<std::string, FuzzTarget>& FuzzTargets();

struct Registrar {
  Registrar(const char* name, FuzzTarget target);
};

// Aborts unless it holds, so that libFuzzer keeps the input.
void Require(bool holds, std::source_location place = std::source_location::current());

// For a parser of several values. There is at least one.
std::vector<std::string> LinesOf(std::string_view input);

// For a parser that opens the files that its input names, and must not reach this machine's. It
// makes the current folder a temporary one with only "own.op", and refuses an input with a '/'.
bool ConfineFiles(std::string_view input);

}  // namespace kdyno::fuzz

#endif  // KDYNO_TESTS_FUZZ_FUZZ_TARGET_H_
