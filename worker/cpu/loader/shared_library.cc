#include "worker/cpu/loader/shared_library.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Object/ELFObjectFile.h"
#include "worker/cpu/loader/elf_file.h"
#include "worker/sandbox/mapping.h"

// <link.h> would bring macros that collide with LLVM's names. This is the start of its link_map.
struct LoadedLibrary {
  uintptr_t base;
};

namespace kdyno {
namespace {

absl::Status LastLinkerError(std::string_view path) {
  std::string_view text = dlerror();
  absl::ConsumePrefix(&text, absl::StrCat(path, ": "));
  if (absl::ConsumePrefix(&text, "undefined symbol: ")) return UndefinedSymbolError(text);
  if (text.find("version `GLIBC_") != std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat(text, "; build it against a C library no newer than the worker's, ",
                     gnu_get_libc_version()));
  }
  const bool lacks_library = text.find("cannot open shared object") != std::string_view::npos;
  return absl::InvalidArgumentError(absl::StrCat(
      text,
      lacks_library
          ? "; send that library with --lib, or start the worker with --allow-read for its folder"
          : ""));
}

absl::Status RequireLibrary(const std::string& path) {
  KDYNO_ASSIGN_OR_RETURN(const Mapping file, Mapping::OpenReadOnly(path.c_str()));
  KDYNO_ASSIGN_OR_RETURN(const ElfKind kind, ClassifyElf(file.view()));
  if (kind == ElfKind::kLibrary) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "it is an object, not a shared library: build it with -shared -fPIC");
}

template <typename Range>
void AddDefined(const Range& table, bool exported, void* library, Symbols& symbols) {
  LoadedLibrary* loaded = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  for (const llvm::object::ELFSymbolRef& symbol : table) {
    const auto name = llvm::expectedToOptional(symbol.getName());
    const auto flags = llvm::expectedToOptional(symbol.getFlags());
    const auto value = llvm::expectedToOptional(symbol.getValue());
    if (!name || !flags || !value || (*flags & llvm::object::SymbolRef::SF_Undefined) != 0)
      continue;
    // Only the dynamic linker knows which variant an indirect function stands for.
    const bool indirect = symbol.getELFType() == llvm::ELF::STT_GNU_IFUNC;
    const bool is_function = indirect || symbol.getELFType() == llvm::ELF::STT_FUNC;
    if (!exported && !is_function) continue;
    void* address = indirect ? dlsym(library, name->str().c_str())
                             : reinterpret_cast<void*>(loaded->base + *value);
    symbols.Add({name->str(), address, symbol.getSize(), is_function, exported});
  }
}

}  // namespace

absl::Status UndefinedSymbolError(std::string_view symbol) {
  return absl::InvalidArgumentError(absl::StrCat("undefined symbol ", llvm::demangle(symbol),
                                                 ": define it, or send its library with --lib"));
}

absl::Status OpenLibraries(std::span<const std::string> names) {
  std::vector<std::string> waiting;
  for (const std::string& name : names) {
    KDYNO_RETURN_IF_ERROR(WithContext(RequireLibrary(name), name));
    waiting.push_back(name);
  }
  while (!waiting.empty()) {
    absl::Status error;
    // By bare name, so that a runtime which the process already has is not loaded twice.
    const size_t opened = std::erase_if(waiting, [&](const std::string& name) {
      if (dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr) return true;
      error = WithContext(LastLinkerError("./" + name), name);
      return false;
    });
    if (opened == 0) return error;
  }
  return absl::OkStatus();
}

absl::Status OpenKernelLibrary(const std::string& path, std::string_view bytes, Symbols& symbols) {
  auto file = llvm::object::ELF64LEObjectFile::create({bytes, path});
  if (!file)
    return absl::InvalidArgumentError("the library is damaged: " +
                                      llvm::toString(file.takeError()));
  // Deep binding: its own `step` or `gamma` must not lose to the C library's.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_DEEPBIND);
  if (library == nullptr) return LastLinkerError(path);
  AddDefined(file->getDynamicSymbolIterators(), /*exported=*/true, library, symbols);
  AddDefined(file->symbols(), /*exported=*/false, library, symbols);
  return absl::OkStatus();
}

}  // namespace kdyno
