#include "client/cli/flags/handover.h"

#include <filesystem>

#include "core/base/file.h"
#include "core/base/process.h"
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
  KDYNO_ASSIGN_OR_RETURN(const std::vector<std::string> words, HandoverCommand(options));
  return Exec(words);
}

}  // namespace kdyno
