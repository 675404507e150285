#include "worker/hexagon/program.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Object/ELFObjectFile.h"

namespace kdyno {
namespace {

namespace elf = llvm::ELF;
using llvm::expectedToOptional;

// An ELF file's flags end with the version's decimal digits, as hexadecimal ones.
int VersionIn(uint32_t flags) { return static_cast<int>((flags >> 4 & 0xf) * 10 + (flags & 0xf)); }
uint32_t FlagsFor(int version) { return version / 10 << 4 | version % 10; }

absl::Status NotAProgram(std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat(
      what, ": give kdyno C, C++ or a Hexagon object, which it links for the simulator"));
}

}  // namespace

absl::StatusOr<HexagonProgram> HexagonProgram::Read(std::string_view bytes) {
  elf::Elf32_Ehdr header = {};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (!bytes.starts_with(elf::ElfMagic)) return NotAProgram("it is not an ELF file");
  if (header.e_machine != elf::EM_HEXAGON) return NotAProgram("it was built for another machine");
  if (header.e_type != elf::ET_EXEC) return NotAProgram("it is not a linked program");
  const auto file = expectedToOptional(
      llvm::object::ELF32LEObjectFile::create(llvm::MemoryBufferRef(bytes, "kernel")));
  if (!file) return NotAProgram("the file is damaged");

  HexagonProgram program;
  program.version_ = VersionIn(header.e_flags);
  for (const llvm::object::ELFSymbolRef symbol : file->symbols()) {
    const std::string name = expectedToOptional(symbol.getName()).value_or("").str();
    const uint32_t flags = expectedToOptional(symbol.getFlags()).value_or(0);
    const bool is_global = symbol.getBinding() != elf::STB_LOCAL;
    if ((flags & llvm::object::SymbolRef::SF_Undefined) != 0 &&
        symbol.getBinding() == elf::STB_GLOBAL) {
      return absl::InvalidArgumentError(
          absl::StrCat("undefined symbol ", llvm::demangle(name),
                       ": define it, since the simulator has only a small C library"));
    }
    if (symbol.getELFType() == elf::STT_TLS) {
      return absl::InvalidArgumentError(absl::StrCat(
          llvm::demangle(name), " is thread-local: make it static, since there is one thread"));
    }
    if ((flags & llvm::object::SymbolRef::SF_Hidden) != 0) program.supplied_.insert(name);
    const uint64_t address = expectedToOptional(symbol.getValue()).value_or(0);
    program.symbols_.Add({.name = name,
                          // NOLINTNEXTLINE(performance-no-int-to-ptr): the simulator's address.
                          .address = reinterpret_cast<void*>(address),
                          .size = symbol.getSize(),
                          .is_function = symbol.getELFType() == elf::STT_FUNC,
                          .is_global = is_global});
  }
  if (!program.IsSupplied("kdyno_mailbox")) return NotAProgram("it lacks kdyno's harness");
  return program;
}

std::string HexagonProgram::WithVersion(std::string bytes, int version) {
  const uint32_t flags = FlagsFor(version);
  std::memcpy(&bytes[offsetof(elf::Elf32_Ehdr, e_flags)], &flags, sizeof flags);
  return bytes;
}

absl::StatusOr<uint32_t> HexagonProgram::FindFunction(std::string_view name) const {
  KDYNO_ASSIGN_OR_RETURN(const void* function, symbols_.FindFunction(name));
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(function));
}

absl::StatusOr<uint32_t> HexagonProgram::FindEntry(std::string_view name) const {
  KDYNO_ASSIGN_OR_RETURN(const uint32_t function, FindFunction(name));
  if (function == 0) return symbols_.MissingEntry(name);
  return function;
}

std::string_view HexagonProgram::FunctionAt(uint32_t instruction) const {
  const Symbol* function = symbols_.FunctionAt(instruction);
  return function != nullptr ? std::string_view(function->name) : "";
}

}  // namespace kdyno
