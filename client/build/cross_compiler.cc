#include "client/build/cross_compiler.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <system_error>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/process.h"
#include "core/base/status_macros.h"
#include "core/target/processor.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kQueryTimeout(30);

// What the driver prints, or nothing if it fails.
std::string Ask(const Compiler& compiler, std::vector<std::string> question) {
  question.insert(question.begin(), compiler.program);
  const absl::StatusOr<Completion> answer = RunToCompletion(question, kQueryTimeout);
  if (!answer.ok() || answer->wait_status != 0) return "";
  return std::string(absl::StripAsciiWhitespace(answer->output));
}

// "aarch64-linux-gnu-g++", as Debian calls it.
std::string GccName(std::string_view architecture, std::string_view vendor, Language language) {
  return absl::StrCat(architecture, vendor, "-linux-gnu", architecture == "arm" ? "eabihf" : "",
                      language == Language::kC ? "-gcc" : "-g++");
}

std::string Remedy(std::string_view architecture, Language language) {
  return absl::StrCat("install ", GccName(architecture, "", language),
                      ", or name a cross compiler with --cc");
}

std::optional<fs::path> ToolchainSysroot(std::string_view architecture) {
  const char* root = std::getenv("KDYNO_TOOLCHAIN");
  if (root == nullptr) return std::nullopt;
  const fs::path sysroot = absl::StrCat(root, "/", architecture, "-conda-linux-gnu/sysroot");
  std::error_code error;
  return fs::exists(sysroot, error) ? std::optional(sysroot) : std::nullopt;
}

absl::StatusOr<Compiler> FindUnnamed(std::string_view architecture, Language language) {
  if (language == Language::kCxx || !ToolchainSysroot(architecture)) {
    for (const char* vendor : {"", "-none", "-unknown", "-conda"}) {
      const std::string gcc = GccName(architecture, vendor, language);
      if (FindProgram(gcc)) return FindCompiler(gcc, language);
    }
  }
  if (absl::StatusOr<Compiler> clang = FindClang("", language); clang.ok()) return clang;
  return absl::InvalidArgumentError(absl::StrCat("there is no compiler for ", architecture,
                                                 " here: ", Remedy(architecture, language)));
}

// A GCC builds for one architecture only.
absl::Status CheckGcc(const Compiler& gcc, std::string_view architecture) {
  const std::string own = TripleArchitecture(Ask(gcc, {"-dumpmachine"}));
  if (own.empty() || own == architecture) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(gcc.program.native(), " builds for ", own,
                                                 ", and the target is ", architecture, ": ",
                                                 Remedy(architecture, gcc.language)));
}

// Clang builds for any, but has its libraries only where a cross GCC's files are installed. Without
// them, the worker's own libraries supply what the kernel calls.
absl::Status EquipClang(Compiler& clang, const Target& target, std::string_view architecture,
                        std::span<const std::string> user_flags) {
  KDYNO_ASSIGN_OR_RETURN(std::vector<std::string> question, CompilerFlags(target, clang.family));
  question.insert(question.end(), user_flags.begin(), user_flags.end());
  question.insert(question.end(), {"-w", "-print-file-name=crtbeginS.o"});
  if (Ask(clang, question).starts_with('/')) return absl::OkStatus();

  clang.bare_flags = {"-fuse-ld=lld", "-nostdlib"};
  const auto names_sysroot = [](const std::string& flag) { return flag.starts_with("--sysroot"); };
  if (std::ranges::any_of(user_flags, names_sysroot)) return absl::OkStatus();
  const std::optional<fs::path> sysroot = ToolchainSysroot(architecture);
  if (sysroot) {
    clang.bare_flags.insert(clang.bare_flags.end(), {"--sysroot=" + sysroot->native(), "-lm"});
  } else {
    clang.bare_flags.emplace_back("-nostdlibinc");  // It would take this machine's headers.
  }
  clang.lack =
      absl::StrCat(clang.program.native(), " has no ", sysroot ? "C++" : "C or C++",
                   " library for ", architecture, clang.from_toolchain ? "" : ", and needs ld.lld",
                   ": ", Remedy(architecture, clang.language));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Compiler> FindCompilerFor(const Target& target, std::string_view name,
                                         Language language,
                                         std::span<const std::string> user_flags) {
  const std::string architecture = Processor::Of(target.options()).architecture;
  if (architecture.empty() || architecture == TripleArchitecture(HostTriple())) {
    return FindCompiler(name, language);
  }
  KDYNO_ASSIGN_OR_RETURN(Compiler compiler, name.empty() ? FindUnnamed(architecture, language)
                                                         : FindCompiler(name, language));
  compiler.is_cross = true;
  KDYNO_RETURN_IF_ERROR(compiler.family == CompilerFamily::kGcc
                            ? CheckGcc(compiler, architecture)
                            : EquipClang(compiler, target, architecture, user_flags));
  return compiler;
}

}  // namespace kdyno
