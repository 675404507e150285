#include "worker/cpu/loader/symbols.h"

#include <cstdlib>
#include <memory>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "llvm/Demangle/Demangle.h"

namespace kdyno {
namespace {

// "ns::kernel" for a C++ symbol, without its return type and parameters.
std::string SourceName(const std::string& symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (!symbol.starts_with("_Z") || demangler.partialDemangle(symbol.c_str())) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(demangler.getFunctionName(nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : symbol;
}

// `gemm<16, 4u>` and `gemm<16,4>` are one name.
std::string Plain(std::string_view name) {
  std::string plain;
  bool in_number = false;
  for (const char c : name) {
    const bool in_word =
        !plain.empty() && (absl::ascii_isalnum(plain.back()) || plain.back() == '_');
    in_number = absl::ascii_isalnum(c) && (in_number || (!in_word && absl::ascii_isdigit(c)));
    if (c != ' ' && (!in_number || absl::ascii_isdigit(c))) plain += c;
  }
  return plain;
}

}  // namespace

void* Symbols::FindGlobal(std::string_view name) const {
  for (const Symbol& symbol : symbols_) {
    if (symbol.is_global && symbol.name == name) return symbol.address;
  }
  return nullptr;
}

absl::StatusOr<void*> Symbols::FindFunction(std::string_view name) const {
  const std::string wanted = Plain(name);
  const std::string qualified = absl::StrCat("::", wanted);
  // A global `kernel` wins over one in a namespace, and that over the instances of a template.
  std::set<std::string> exact, in_namespace, instances;
  for (const Symbol& symbol : symbols_) {
    if (!symbol.is_global || !symbol.is_function) continue;
    if (symbol.name == name) return symbol.address;
    const std::string source_name = Plain(SourceName(symbol.name));
    if (source_name == wanted) exact.insert(symbol.name);
    if (source_name.ends_with(qualified)) in_namespace.insert(symbol.name);
    const std::string pattern = source_name.substr(0, source_name.find('<'));
    if (pattern == wanted || pattern.ends_with(qualified)) instances.insert(symbol.name);
  }
  const std::set<std::string>& matches = !exact.empty()          ? exact
                                         : !in_namespace.empty() ? in_namespace
                                                                 : instances;
  if (matches.size() <= 1) return matches.empty() ? nullptr : FindGlobal(*matches.begin());
  std::string message =
      absl::StrCat("several functions are named '", name, "'. Choose one with --entry:");
  for (const std::string& match : matches)
    absl::StrAppend(&message, "\n  ", match, "  ", llvm::demangle(match));
  return absl::InvalidArgumentError(message);
}

absl::Status Symbols::MissingEntry(std::string_view name) const {
  return absl::InvalidArgumentError(
      absl::StrCat("it exports no function '", name,
                   "': choose one with --entry. Its functions: ", ListFunctions()));
}

std::string Symbols::ListFunctions() const {
  constexpr size_t kMostListed = 20;
  std::set<std::string> names;
  for (const Symbol& symbol : symbols_) {
    if (!symbol.is_global || !symbol.is_function || symbol.name == "_init" ||
        symbol.name == "_fini")
      continue;
    if (names.size() == kMostListed) return absl::StrJoin(names, ", ") + " and more";
    names.insert(SourceName(symbol.name));
  }
  return names.empty() ? "none" : absl::StrJoin(names, ", ");
}

const Symbol* Symbols::FunctionAt(uintptr_t instruction) const {
  for (const Symbol& symbol : symbols_) {
    if (symbol.is_function &&
        instruction - reinterpret_cast<uintptr_t>(symbol.address) < symbol.size)
      return &symbol;
  }
  return nullptr;
}

}  // namespace kdyno
