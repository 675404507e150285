#include "client/cli/flags/handover.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "core/base/file.h"
#include "core/base/status_macros.h"

namespace kdyno {

bool IsHandedOver(Command command) { return command >= Command::kServe; }

absl::StatusOr<std::vector<std::string>> HandoverCommand(const Options& options) {
  const Command command = options.command;
  KDYNO_ASSIGN_OR_RETURN(
      const std::filesystem::path program,
      SiblingProgram(command == Command::kWorker ? "kdyno-worker" : "kdyno-coordinator"));
  std::vector<std::string> words = {program};
  if (command == Command::kInit) words.emplace_back("init");
  if (command == Command::kBackUp) words.emplace_back("backup");
  if (options.json) words.emplace_back("--json");
  if (!options.data_folder.empty()) words.insert(words.end(), {"--data", options.data_folder});
  if (!options.coordinator.empty()) {
    words.insert(words.end(), {"--coordinator", options.coordinator});
  }
  words.insert(words.end(), options.operands.begin(), options.operands.end());
  return words;
}

absl::Status HandOver(const Options& options) {
  KDYNO_ASSIGN_OR_RETURN(std::vector<std::string> words, HandoverCommand(options));
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(arguments[0], arguments.data());
  return absl::ErrnoToStatus(errno, "cannot run " + words[0]);
}

}  // namespace kdyno
