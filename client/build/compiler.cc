#include "client/build/compiler.h"

#include <chrono>
#include <cstdlib>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/process.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kVersionTimeout(30);

std::optional<fs::path> ToolchainCompiler(Language language) {
  const char* root = std::getenv("KDYNO_TOOLCHAIN");
  if (root == nullptr) return std::nullopt;
  return FindProgram(absl::StrCat(root, language == Language::kC ? "/bin/clang" : "/bin/clang++"));
}

std::string VersionIn(std::string_view answer) {
  // nvcc gives its name on the first line, and its release further down.
  const size_t release = answer.starts_with("nvcc") ? answer.find("release ") : std::string::npos;
  if (release != std::string::npos) answer.remove_prefix(release);
  return absl::StrCat(release == std::string::npos ? "" : "nvcc ",
                      ToValidUtf8(answer.substr(0, answer.find('\n'))));
}

bool IsCxxDriver(const Compiler& compiler) {
  return absl::StrContains(compiler.program.filename().native(), "++");
}

}  // namespace

absl::StatusOr<Compiler> FindCompiler(std::string_view name, Language language) {
  std::optional<fs::path> program = name.empty() ? ToolchainCompiler(language) : std::nullopt;
  const bool from_toolchain = program.has_value();
  if (name.empty()) name = language == Language::kC ? "cc" : "c++";
  if (!program) program = FindProgram(name);
  if (!program) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot find the compiler '", name, "': install it, or name clang or gcc with --cc"));
  }
  const std::string command[] = {*program, "--version"};
  KDYNO_ASSIGN_OR_RETURN(const Completion answer, RunToCompletion(command, kVersionTimeout));
  if (answer.wait_status != 0) {
    return absl::InvalidArgumentError(absl::StrCat("`", program->native(), " --version` ",
                                                   DescribeExit(answer.wait_status),
                                                   ": name clang or gcc with --cc"));
  }
  return Compiler{
      .program = *program,
      .version = VersionIn(answer.output),
      .family =
          absl::StrContains(answer.output, "clang") ? CompilerFamily::kClang : CompilerFamily::kGcc,
      .language = language,
      .from_toolchain = from_toolchain,
  };
}

absl::StatusOr<Compiler> FindClang(std::string_view name, Language language) {
  if (name.empty() && !ToolchainCompiler(language)) {
    name = language == Language::kC ? "clang" : "clang++";
  }
  return FindCompiler(name, language);
}

absl::StatusOr<std::vector<std::string>> CompileFlags(const Compiler& compiler,
                                                      const Target& target) {
  KDYNO_ASSIGN_OR_RETURN(const auto target_flags, CompilerFlags(target, compiler.family));
  // Without the last, GCC inlines no exported function, and the same code is slower than elsewhere.
  std::vector<std::string> flags = {"-O3", "-fPIC", "-shared", "-fno-semantic-interposition"};
  flags.insert(flags.end(), target_flags.begin(), target_flags.end());
  if (compiler.language == Language::kCxx) flags.emplace_back("-std=gnu++20");
  if (compiler.language == Language::kC && IsCxxDriver(compiler)) flags.emplace_back("-xc");
  return flags;
}

std::vector<std::string> LinkFlags(const Compiler& compiler) {
  // A kernel's own `select` or `index` must not resolve to the C library's.
  std::vector<std::string> flags = {"-Wl,-Bsymbolic,--as-needed"};
  if (!compiler.bare_flags.empty()) {
    flags.insert(flags.end(), compiler.bare_flags.begin(), compiler.bare_flags.end());
    return flags;
  }
  if (compiler.from_toolchain) flags.emplace_back("-fuse-ld=lld");
  // The worker has its own C++ runtime. The compiler's would need a newer glibc than a board may
  // have.
  if (compiler.is_cross) {
    if (compiler.language == Language::kCxx) flags.emplace_back("-lstdc++");
    flags.insert(flags.end(), {"-pthread", "-lm"});
    return flags;
  }
  if (compiler.language == Language::kCxx) {
    // A C driver does not add the C++ library by itself.
    flags.emplace_back(IsCxxDriver(compiler) ? "-static-libstdc++" : "-l:libstdc++.a");
    flags.emplace_back("-Wl,--exclude-libs,libstdc++.a");
  }
  flags.insert(flags.end(), {"-static-libgcc", "-pthread", "-lm"});
  return flags;
}

}  // namespace kdyno
