#include "client/cli/completion/complete.h"

#include <algorithm>
#include <chrono>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/completion/help_reader.h"
#include "client/cli/completion/values.h"
#include "client/cli/flags/handover.h"
#include "client/cli/flags/program_grammar.h"
#include "core/base/process.h"

namespace kdyno {
namespace {

constexpr std::chrono::seconds kHelpTimeout(5);

// The help of a worker names these only in a sentence.
constexpr char kDevices[] = "cpu|cuda|cuda:0|hexagon-sim";

// With the flags that its help lists, if another program has them.
CommandSpec Unfolded(const CommandSpec& command) {
  if (command.operand.kind != Operand::kPassedOn) return command;
  const auto words = HandoverCommand({.command = command.id, .operands = {"--help"}});
  const auto help = words.ok() ? RunToCompletion(*words, kHelpTimeout) : words.status();
  return ReadHelp(help.ok() ? help->output : "");
}

// One for each name.
std::vector<Flag> FlagsOf(const CommandSpec& command) {
  std::vector<Flag> flags;
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      for (const std::string_view name : absl::StrSplit(flag.names, ',')) {
        Flag& named = flags.emplace_back(flag);
        named.names = name;
        if (name == "--device") named.placeholder = kDevices;
      }
    }
  }
  return flags;
}

// Empty for a switch, and for what is no flag.
std::string PlaceholderOf(std::string_view name, const CommandSpec& command) {
  const std::vector<Flag> flags = FlagsOf(command);
  const auto flag = std::ranges::find(flags, name, &Flag::names);
  return flag == flags.end() ? "" : flag->placeholder;
}

Completions FlagNames(const CommandSpec& command) {
  Completions names;
  for (const Flag& flag : FlagsOf(command)) names.words.push_back({flag.names, flag.help});
  // The parser adds these by itself.
  if (std::ranges::count(names.words, "--help", &Completions::Word::text) == 0) {
    names.words.push_back({"--help", "Print the help"});
  }
  if (command.name == "kdyno") names.words.push_back({"--version", "Print the version"});
  return names;
}

Completions NextWord(const CommandSpec& command, std::string_view typed) {
  if (const size_t equals = typed.find('=');
      typed.starts_with("--") && equals != std::string_view::npos) {
    Completions values =
        ValuesOf(PlaceholderOf(typed.substr(0, equals), command), typed.substr(equals + 1));
    for (Completions::Word& word : values.words) word.text.insert(0, typed.substr(0, equals + 1));
    return values;
  }
  if (typed.starts_with('-')) return FlagNames(command);
  if (command.operand.kind != Operand::kNone) return ValuesOf(command.operand.placeholder, typed);
  if (command.commands.empty()) return FlagNames(command);
  Completions names;
  for (const CommandSpec& inner : command.commands)
    names.words.push_back({inner.name, inner.summary});
  return names;
}

std::string Lines(const Completions& completions, std::string_view typed) {
  std::string lines;
  for (const Completions::Word& word : completions.words) {
    if (!word.text.starts_with(typed)) continue;
    absl::StrAppend(&lines, word.text, "\t", absl::StrReplaceAll(word.description, {{"\n", " "}}),
                    "\n");
  }
  if (!lines.empty() || completions.paths == Completions::kNone) return lines;
  return completions.paths == Completions::kFiles ? ":files\n" : ":folders\n";
}

}  // namespace

std::string Complete(std::span<const std::string> words) {
  if (words.empty()) return "";
  Options unused;
  CommandSpec command = ProgramGrammar(unused);
  std::string awaited;  // The placeholder of the value that must come next.
  for (const std::string& word : words.first(words.size() - 1)) {
    if (!awaited.empty()) {
      awaited.clear();
    } else if (const auto inner = std::ranges::find(command.commands, word, &CommandSpec::name);
               inner != command.commands.end()) {
      command = Unfolded(*inner);
    } else if (word.starts_with('-')) {
      awaited = PlaceholderOf(word, command);
    }
  }
  const std::string& typed = words.back();
  return Lines(awaited.empty() ? NextWord(command, typed) : ValuesOf(awaited, typed), typed);
}

}  // namespace kdyno
