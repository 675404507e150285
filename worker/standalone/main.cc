// The `kdyno` of an archive that holds only the worker, so that one command starts it everywhere.
#include <unistd.h>

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/status_macros.h"
#include "core/base/version.h"

namespace kdyno {
namespace {

constexpr char kOnlyTheWorker[] =
    "this archive holds only the worker. Start it with `kdyno worker --coordinator HOST:PORT`, "
    "and run the other commands on an x86-64 machine";

// The first word after the flags that every command takes.
std::vector<std::string>::iterator FindCommand(std::vector<std::string>& words) {
  auto word = words.begin() + 1;
  for (; word != words.end(); ++word) {
    const std::string_view flag = std::string_view(*word).substr(0, word->find('='));
    if (flag != "--json" && flag != "--data" && flag != "--coordinator") break;
    if (flag != "--json" && flag == *word && word + 1 != words.end()) ++word;
  }
  return word;
}

absl::Status Main(std::vector<std::string> words) {
  const auto command = FindCommand(words);
  if (command == words.end()) return absl::InvalidArgumentError(kOnlyTheWorker);
  if (*command == "--version")
    return WriteAll(STDOUT_FILENO, absl::StrCat("kdyno ", kVersion, "\n"));
  if (*command == "--help" || *command == "-h") {
    return WriteAll(STDOUT_FILENO, absl::StrCat("kdyno: ", kOnlyTheWorker, ".\n"));
  }
  if (*command != "worker") {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot run '", *command, "': ", kOnlyTheWorker));
  }
  words.erase(command);
  KDYNO_ASSIGN_OR_RETURN(words[0], SiblingProgram("kdyno-worker"));
  return Exec(words);
}

}  // namespace
}  // namespace kdyno

int main(int argc, char** argv) {
  const absl::Status status = kdyno::Main({argv, argv + argc});
  if (status.ok()) return 0;
  std::fprintf(stderr, "kdyno: %s\n", std::string(status.message()).c_str());
  return 2;
}
