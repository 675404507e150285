#ifndef KDYNO_WORKER_HEXAGON_PROGRAM_H_
#define KDYNO_WORKER_HEXAGON_PROGRAM_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "worker/cpu/loader/symbols.h"

namespace kdyno {

// What a kernel that is linked with the harness holds. Its errors are the kernel's fault.
class HexagonProgram {
 public:
  // Fails unless it is such a program, is whole, and defines all that it uses.
  static absl::StatusOr<HexagonProgram> Read(std::string_view bytes);

  // `bytes`, which are a program, marked as built for that version of the architecture.
  static std::string WithVersion(std::string bytes, int version);

  int version() const { return version_; }  // Such as 66.

  // By its C or C++ name. Only the second takes a missing one, and gives 0 for it.
  absl::StatusOr<uint32_t> FindEntry(std::string_view name) const;
  absl::StatusOr<uint32_t> FindFunction(std::string_view name) const;

  // Its symbol, or empty.
  std::string_view FunctionAt(uint32_t instruction) const;
  // Whether that function is the harness's or its library's, and not the kernel's own.
  bool IsSupplied(std::string_view function) const { return supplied_.contains(function); }

 private:
  HexagonProgram() = default;

  int version_ = 0;
  Symbols symbols_;
  std::set<std::string, std::less<>> supplied_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_HEXAGON_PROGRAM_H_
