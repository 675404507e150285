#include "client/build/compilation.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/build/build_core.h"
#include "client/build/depfile.h"
#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxDiagnosticBytes = 4 << 10;

std::vector<std::string> CommandOf(const Compilation& compilation, const std::string& source) {
  std::vector<std::string> command = compilation.leading_flags;
  command.insert(command.begin(), compilation.compiler->program);
  command.push_back(source.starts_with('-') || source.starts_with('@') ? "./" + source : source);
  command.insert(command.end(), compilation.trailing_flags.begin(),
                 compilation.trailing_flags.end());
  return command;
}

// Whether the flag lets something decide the library that neither the key nor the depfile covers:
// another source, an archive, a file of flags, a profile, or the compiling machine.
bool DefeatsCaching(const std::string& flag) {
  if (flag.starts_with("-D") || flag == "-lm" || flag == "-lstdc++" || flag == "-l:libstdc++.a" ||
      flag == "-lineinfo")
    return false;
  if (flag.starts_with("-fprofile") || absl::StrContains(flag, "=native")) return true;
  // One flag may hold several, as in -Wl,--whole-archive,libx.a,--no-whole-archive.
  const std::vector<std::string_view> parts = absl::StrSplit(flag, absl::ByAnyChar("=,"));
  return std::ranges::any_of(parts, [](std::string_view part) {
    std::error_code error;
    return part.starts_with("-l") || part.starts_with('@') || fs::is_regular_file(part, error);
  });
}

std::optional<std::string> CacheKey(const Compilation& compilation, BuildCache& cache) {
  const absl::StatusOr<std::string> source =
      compilation.text ? *compilation.text : ReadFile(compilation.source);
  if (!source.ok() || std::ranges::any_of(compilation.trailing_flags, DefeatsCaching)) {
    return std::nullopt;
  }
  std::error_code error;
  std::vector<std::string> parts =
      CommandOf(compilation, compilation.text ? "" : compilation.source);
  parts.push_back(compilation.compiler->version);
  parts.push_back(absl::StrCat(
      fs::last_write_time(compilation.compiler->program, error).time_since_epoch().count()));
  parts.push_back(fs::current_path(error));
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
                           "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    parts.emplace_back(absl::NullSafeStringView(std::getenv(name)));
  }
  parts.push_back(cache.HeadersIn((fs::path(".") / compilation.source).parent_path()));
  for (const char* flag : {"-I", "-iquote", "-isystem"}) {
    for (const fs::path& folder : FoldersAfter(flag, compilation)) {
      parts.push_back(cache.HeadersIn(folder));
    }
  }
  for (const auto& [name, text] : compilation.system_headers) parts.emplace_back(text);
  parts.push_back(*source);
  Digester digester;
  for (const std::string& part : parts) digester.Add(absl::StrCat(part.size(), ":", part));
  return std::move(digester).Finish();
}

// The cache holds the log, a zero byte, and the output.
std::string Pack(const Compiled& compiled) {
  return absl::StrCat(compiled.log, std::string_view("\0", 1), compiled.bytes);
}

Compiled Unpack(std::string_view packed) {
  const size_t end = packed.find('\0');
  return {.bytes = std::string(packed.substr(end + 1)), .log = std::string(packed.substr(0, end))};
}

std::string Diagnostics(const Compilation& compilation, const Completion& completion) {
  std::string_view text = absl::StripAsciiWhitespace(completion.output);
  if (text.empty()) {
    return absl::StrCat(compilation.compiler->program.native(), " ",
                        DescribeExit(completion.wait_status));
  }
  if (text.size() <= kMaxDiagnosticBytes) return std::string(text);
  // Warnings must not crowd out the error.
  if (const size_t error = text.find("error: ");
      error != std::string_view::npos && error > kMaxDiagnosticBytes / 2) {
    text.remove_prefix(text.rfind('\n', error) + 1);
  }
  return absl::StrCat(text.substr(0, kMaxDiagnosticBytes), "\n(cut short)");
}

// A line for a failure that may come from what a cross compiler lacks.
std::string Advice(const Compiler& compiler, std::string_view output) {
  const bool misses_part =
      absl::StrContains(output, "file not found") || absl::StrContains(output, "invalid linker");
  return misses_part && !compiler.lack.empty() ? "\n" + compiler.lack : "";
}

}  // namespace

std::vector<fs::path> FoldersAfter(std::string_view flag, const Compilation& compilation) {
  std::vector<fs::path> folders;
  const std::vector<std::string>& flags = compilation.trailing_flags;
  for (size_t i = 0; i < flags.size(); ++i) {
    if (i > 0 && flags[i - 1] == flag) folders.emplace_back(flags[i]);
    if (flags[i] != flag && flags[i].starts_with(flag)) {
      folders.emplace_back(flags[i].substr(flag.size()));
    }
  }
  return folders;
}

absl::StatusOr<Compiled> Compile(const Compilation& compilation, BuildCache& cache,
                                 const std::vector<int>& cpus, const std::stop_token& stop) {
  const std::optional<std::string> key = CacheKey(compilation, cache);
  if (const std::optional<std::string> cached = key ? cache.Find(*key) : std::nullopt) {
    return Unpack(*cached);
  }

  KDYNO_ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  const fs::path output = folder.path() / "kernel.so";
  const fs::path depfile = folder.path() / "kernel.d";
  const fs::path source = compilation.text ? folder.path() / "kernel.cu" : compilation.source;
  if (compilation.text) KDYNO_RETURN_IF_ERROR(WriteFile(source, *compilation.text));
  std::vector<std::string> command = CommandOf(compilation, source);
  command.insert(command.end(), {"-MD", "-MT", "kernel", "-MF", depfile, "-o", output});
  if (!compilation.system_headers.empty())
    command.insert(command.end(), {"-isystem", folder.path()});
  for (const auto& [name, text] : compilation.system_headers) {
    KDYNO_RETURN_IF_ERROR(WriteFile(folder.path() / name, text));
  }

  KDYNO_ASSIGN_OR_RETURN(const CoreLease lease, MoveToFreeCore(cpus, stop));
  const absl::StatusOr<Completion> completion = RunToCompletion(command, compilation.timeout, stop);
  if (absl::IsDeadlineExceeded(completion.status())) {
    return absl::DeadlineExceededError(
        absl::StrCat("compiling ", compilation.source.native(), " took more than ",
                     FormatSeconds(compilation.timeout.count()), ": raise --build-timeout"));
  }
  KDYNO_RETURN_IF_ERROR(completion.status());
  if (completion->wait_status != 0) {
    return absl::InvalidArgumentError(Diagnostics(compilation, *completion) +
                                      Advice(*compilation.compiler, completion->output));
  }

  absl::StatusOr<std::string> library = ReadFile(output);
  if (!library.ok()) {
    return absl::InvalidArgumentError("the compiler wrote no library: check --cc and --cflags");
  }
  Compiled compiled = {.bytes = *std::move(library), .log = completion->output};
  std::erase(compiled.log, '\0');
  std::vector<std::string> files = ParseDepfile(ReadFile(depfile).value_or(""));
  std::erase_if(files, [&](const fs::path& file) { return file.parent_path() == folder.path(); });
  if (key) cache.Store(*key, files, Pack(compiled));
  return compiled;
}

}  // namespace kdyno
