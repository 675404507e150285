#ifndef KDYNO_CLIENT_CLI_COMPLETION_VALUES_H_
#define KDYNO_CLIENT_CLI_COMPLETION_VALUES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kdyno {

// What may stand where the cursor is.
struct Completions {
  struct Word {
    std::string text;
    std::string description = {};
  };
  // What the shell is to list by itself, if no word fits.
  enum Paths : uint8_t { kNone, kFolders, kFiles };

  std::vector<Word> words = {};
  Paths paths = kNone;
};

// The values that a placeholder of the help stands for, whether or not they start with `typed`.
// In "FILE|default", each part counts, and one in lower case stands for itself.
Completions ValuesOf(std::string_view placeholder, std::string_view typed);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMPLETION_VALUES_H_
