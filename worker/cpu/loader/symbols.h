#ifndef KDYNO_WORKER_CPU_LOADER_SYMBOLS_H_
#define KDYNO_WORKER_CPU_LOADER_SYMBOLS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kdyno {

struct Symbol {
  std::string name;
  void* address;
  size_t size;
  bool is_function;
  bool is_global;
};

// What a loaded kernel defines, its libraries aside.
class Symbols {
 public:
  void Add(Symbol symbol) { symbols_.push_back(std::move(symbol)); }

  const std::vector<Symbol>& all() const { return symbols_; }

  // By its exact name, or null.
  void* FindGlobal(std::string_view name) const;

  // By its C or C++ name, or null. Fails if several overloads have that name.
  absl::StatusOr<void*> FindFunction(std::string_view name) const;

  // The error for an entry that is not there.
  absl::Status MissingEntry(std::string_view name) const;

  // "kernel, pack", or "none".
  std::string ListFunctions() const;

  // Or null. Safe in a signal handler.
  const Symbol* FunctionAt(uintptr_t instruction) const;

 private:
  std::vector<Symbol> symbols_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CPU_LOADER_SYMBOLS_H_
