#include "client/build/hexagon_builder.h"

#include <elf.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/hexagon/files.h"
#include "core/target/hexagon.h"

namespace kdyno {

absl::StatusOr<Compilation> HexagonCompilation(const Compiler& compiler, const Target& target) {
  if (compiler.family != CompilerFamily::kClang) {
    return absl::InvalidArgumentError(absl::StrCat(
        compiler.program.native(), " cannot build for Hexagon: name a clang with --cc"));
  }
  const Target complete = WithHexagonDefaults(target);
  Compilation compilation = {.compiler = &compiler};
  std::vector<std::string>& flags = compilation.leading_flags;
  flags = {absl::StrCat("--target=", kHexagonTriple),
           "-mcpu=" + *complete.GetString("mcpu"),
           "-O3",
           "-c",
           "-G0",
           "-fno-pic",
           "-fno-math-errno",
           "-nostdlibinc"};
  // QEMU 7.2 runs on past the illegal packet that a trap would be.
  flags.emplace_back("-ftrap-function=abort");
  // Its configuration files are about this machine.
  if (compiler.from_toolchain) flags.emplace_back("--no-default-config");
  for (const std::string& attribute : complete.GetList("mattr")) {
    // Only the driver's own flags make it pass -fvectorize on.
    if (attribute.starts_with("+hvxv")) {
      flags.push_back("-mhvx=" + attribute.substr(sizeof "+hvx" - 1));
    } else if (attribute.starts_with("+hvx-length")) {
      flags.push_back("-mhvx-length=" + attribute.substr(sizeof "+hvx-length" - 1));
    } else {
      flags.insert(flags.end(), {"-Xclang", "-target-feature", "-Xclang", attribute});
    }
  }
  if (compiler.language == Language::kCxx) {
    flags.insert(flags.end(), {"-std=gnu++20", "-nostdinc++", "-fno-exceptions", "-fno-rtti",
                               "-fno-threadsafe-statics"});
  } else {
    flags.emplace_back("-xc");
  }
  for (const HexagonFile* header = kHexagonHeaders; header->name != nullptr; ++header) {
    compilation.system_headers[header->name] = {header->bytes, header->size};
  }
  return compilation;
}

bool IsHexagonObject(std::string_view bytes) {
  Elf32_Ehdr header = {};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return bytes.starts_with(ELFMAG) && header.e_machine == EM_QDSP6 && header.e_type == ET_REL;
}

absl::StatusOr<std::string> HexagonLinker::Link(std::string object,
                                                std::chrono::duration<double> timeout,
                                                const std::stop_token& stop) {
  v1::CompileRequest request;
  request.set_hexagon_object(std::move(object));
  const MutexLock lock(mutex_);
  KDYNO_ASSIGN_OR_RETURN(v1::CompileResponse response, process_.Compile(request, timeout, stop));
  if (!response.error().empty()) return absl::InvalidArgumentError(response.error());
  return std::move(*response.mutable_product());
}

}  // namespace kdyno
