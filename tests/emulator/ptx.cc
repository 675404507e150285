#include "tests/emulator/ptx.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "tests/emulator/numbers.h"

namespace emulator {
namespace {

// It is a NaN in every floating type.
constexpr uint64_t kUnset = 0x7ff5'7ff5'7ff5'7ff5;

std::vector<std::string> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
    at += parts.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
  }
  return parts;
}

// Nothing for a name.
std::optional<uint64_t> ValueOf(const std::string& word) {
  if (word.starts_with("0f") || word.starts_with("0d")) return std::stoull(word.substr(2), {}, 16);
  if (word[0] == '-' || std::isdigit(word[0])) return std::stoull(word, {}, 0);
  if (word == "shared$" || word.starts_with("__local_depot")) return kWindowStart;
  return std::nullopt;
}

class KernelReader {
 public:
  explicit KernelReader(Kernel& kernel) : kernel_(kernel) {
    SlotOf("%tid.x");
    SlotOf("%ctaid.x");
  }

  void ReadHead(std::string_view head) {
    const std::vector<std::string> words = Split(head, " \t\n(),");
    for (size_t i = 0; i < words.size(); ++i) {
      if (words[i] == ".reqntid") kernel_.threads = std::stoull(words[i + 1]);
      if (words[i].find("_param_") == std::string::npos) continue;
      SlotOf(words[i]);
      ++kernel_.parameters;
    }
  }

  // With any labels and braces before it.
  void ReadStatement(std::string_view text) {
    while (true) {
      text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\n{}")));
      if (!text.starts_with('$')) break;
      const size_t colon = text.find(':');
      const Slot label = SlotOf(std::string(text.substr(0, colon)));
      kernel_.registers[label] = kernel_.instructions.size();
      text.remove_prefix(colon + 1);
    }
    if (text.starts_with(".local")) kernel_.local_bytes = std::stoull(Split(text, "[]").at(1));
    if (!text.empty() && !text.starts_with('.')) ReadInstruction(text);
  }

 private:
  void ReadInstruction(std::string_view text) {
    Instruction instruction;
    const std::vector<std::string> words = Split(text, " \t\n,");
    for (const std::string& word : words) instruction.text += word + " ";
    instruction.text.pop_back();

    auto word = words.begin();
    if (word->starts_with('@')) {
      instruction.runs_when = !word->starts_with("@!");
      instruction.predicate = SlotOf(Split(*word++, "@!")[0]);
    }
    const std::vector<std::string> parts = Split(*word++, ".");
    instruction.opcode = parts[0];
    instruction.modifiers.assign(parts.begin() + 1, parts.end());
    for (bool in_vector = false; word != words.end(); ++word) {
      if (!in_vector) instruction.operands.emplace_back();
      in_vector = (in_vector || word->starts_with('{')) && !word->ends_with('}');
      const std::vector<std::string> terms = Split(*word, "{}[]+");
      if (terms.empty()) continue;
      instruction.operands.back().slots.push_back(SlotOf(terms[0]));
      if (terms.size() > 1) instruction.operands.back().offset = std::stoll(terms[1]);
    }
    kernel_.instructions.push_back(std::move(instruction));
  }

  Slot SlotOf(const std::string& word) {
    if (word.find_first_of("!|") != std::string::npos ||
        (word.starts_with('%') && word.find('.') != std::string::npos && slots_.size() >= 2 &&
         !slots_.contains(word))) {
      throw Fault(word + " is not emulated");
    }
    const auto [entry, is_new] = slots_.emplace(word, slots_.size());
    if (is_new) kernel_.registers.push_back(ValueOf(word).value_or(kUnset));
    return entry->second;
  }

  Kernel& kernel_;
  std::map<std::string, Slot> slots_;
};

std::string WithoutComments(std::string_view ptx) {
  std::string code;
  std::istringstream lines{std::string(ptx)};
  for (std::string line; std::getline(lines, line);) code += line.substr(0, line.find("//")) + '\n';
  return code;
}

}  // namespace

bool Instruction::Has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

void Instruction::AllowOnly(std::initializer_list<std::string_view> known) const {
  for (const std::string& modifier : modifiers) {
    if (!Type::Named(modifier) && std::ranges::find(known, modifier) == known.end()) {
      throw Fault("." + modifier + " is not emulated");
    }
  }
}

std::map<std::string, Kernel> ParsePtx(std::string_view ptx) {
  constexpr std::string_view kStart = ".visible .entry ";
  const std::string code = WithoutComments(ptx);
  std::map<std::string, Kernel> kernels;
  for (size_t at = 0; (at = code.find(kStart, at)) != std::string::npos;) {
    at += kStart.size();
    const std::string text = code.substr(at, code.find(kStart, at) - at);
    KernelReader reader(kernels[text.substr(0, text.find('('))]);
    const size_t body = text.find('{');
    reader.ReadHead(text.substr(text.find('('), body - text.find('(')));
    for (const std::string& statement : Split(text.substr(body), ";")) {
      reader.ReadStatement(statement);
    }
  }
  return kernels;
}

}  // namespace emulator
