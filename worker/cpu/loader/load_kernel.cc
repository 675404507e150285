#include "worker/cpu/loader/load_kernel.h"

#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/artifact/tar_archive.h"
#include "core/base/status_macros.h"
#include "worker/cpu/loader/c_kernel.h"
#include "worker/cpu/loader/elf_file.h"
#include "worker/cpu/loader/object_linker.h"
#include "worker/cpu/loader/shared_library.h"
#include "worker/cpu/loader/tvm_kernel.h"
#include "worker/sandbox/mapping.h"

namespace kdyno {
namespace {

constexpr std::string_view kFfiPrefix = "__tvm_ffi_";

absl::Status LinkTar(std::string_view bytes, Symbols& symbols) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<std::string> members, ReadObjectsFromTar(bytes));
  std::vector<std::string_view> objects;
  for (const std::string& member : members) {
    KDYNO_RETURN_IF_ERROR(ClassifyElf(member).status());
    objects.push_back(member);
  }
  return LinkObjects(objects, symbols);
}

absl::Status LoadCode(const std::string& path, Symbols& symbols) {
  KDYNO_ASSIGN_OR_RETURN(const Mapping file, Mapping::OpenReadOnly(path.c_str()));
  const std::string_view bytes = file.view();
  if (LooksLikeElf(bytes)) {
    KDYNO_ASSIGN_OR_RETURN(const ElfKind kind, ClassifyElf(bytes));
    return kind == ElfKind::kLibrary ? OpenKernelLibrary(path, bytes, symbols)
                                     : LinkObjects({&bytes, 1}, symbols);
  }
  if (LooksLikeTar(bytes)) return LinkTar(bytes, symbols);
  return absl::InvalidArgumentError(
      absl::StrCat(bytes.empty() ? "the file is empty" : "the file is damaged, or of another kind",
                   ": give an ELF shared library or object, or a .tar that TVM exported"));
}

struct TvmEntry {
  TvmAbi abi;
  void* function;
};

std::optional<TvmEntry> FindTvmEntry(const std::string& entry, const Symbols& symbols) {
  const std::string ffi_name = entry.starts_with(kFfiPrefix)
                                   ? entry
                                   : absl::StrCat(kFfiPrefix, entry.empty() ? "main" : entry);
  if (void* function = symbols.FindGlobal(ffi_name)) return TvmEntry{TvmAbi::kFfi, function};
  // TVM 0.19 keeps its entry's name in a string.
  if (const auto* main = static_cast<const char*>(symbols.FindGlobal("__tvm_main__"))) {
    if (void* function = symbols.FindGlobal(entry.empty() ? main : entry))
      return TvmEntry{TvmAbi::kPacked, function};
  }
  if (!entry.empty() || symbols.FindGlobal("kernel") != nullptr) return std::nullopt;
  std::vector<void*> exported;
  for (const Symbol& symbol : symbols.all()) {
    if (symbol.is_global && symbol.is_function && symbol.name.starts_with(kFfiPrefix))
      exported.push_back(symbol.address);
  }
  if (exported.size() != 1) return std::nullopt;
  return TvmEntry{TvmAbi::kFfi, exported[0]};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> LoadKernel(const KernelFiles& files,
                                                   const std::string& entry,
                                                   std::span<const KernelArgument> arguments,
                                                   int threads, Symbols& symbols) {
  KDYNO_RETURN_IF_ERROR(OpenLibraries(files.libraries));
  KDYNO_RETURN_IF_ERROR(LoadCode(files.kernel, symbols));
  if (const std::optional<TvmEntry> tvm = FindTvmEntry(entry, symbols)) {
    return BindTvmKernel(tvm->abi, tvm->function, arguments, symbols, threads);
  }

  const std::string name = entry.empty() ? "kernel" : entry;
  KDYNO_ASSIGN_OR_RETURN(void* function, symbols.FindFunction(name));
  if (function == nullptr) return symbols.MissingEntry(name);
  KDYNO_ASSIGN_OR_RETURN(void* prepare, symbols.FindFunction(name + "_prepare"));
  if (prepare != nullptr) reinterpret_cast<void (*)()>(prepare)();
  return BindCKernel(function, arguments);
}

}  // namespace kdyno
