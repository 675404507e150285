#include "client/build/cuda_compiler.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/build/cuda_toolkit.h"
#include "client/build/ptxas_log.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

// How NVRTC complains of what nvcc may take: host code, the host's headers and what they declare,
// and nvcc's own flags.
constexpr std::string_view kNvrtcLimits[] = {"JIT mode", "open source file", "is undefined",
                                             "namespace", "unrecognized option"};

// What TVM's source takes for granted, and NVRTC lacks.
constexpr std::string_view kTvmPrelude = R"(#ifdef __CUDACC_RTC__
#define INFINITY __int_as_float(0x7f800000)
struct alignas(64) CUtensorMap_st { unsigned long long opaque[16]; };
typedef CUtensorMap_st CUtensorMap;
#else
#include <cuda.h>
#endif
#line 1 "tvm_kernels.cu"
)";

void Append(std::vector<std::string>& flags, std::initializer_list<std::string> more) {
  flags.insert(flags.end(), more);
}

bool HasLibraries(const fs::path& root) {
  std::error_code error;
  return fs::exists(root / "lib64/libcublas.so", error) ||
         fs::exists(root / "lib/libcublas.so", error);
}

bool Includes(std::string_view source, std::string_view header) {
  return absl::StrContains(source, absl::StrCat("<", header, ">")) ||
         absl::StrContains(source, absl::StrCat("\"", header, "\""));
}

bool IsInstance(std::string_view entry) { return absl::StrContains(entry, '<'); }

// A guess, since macros and comments can mislead it.
bool DeclaresKernel(std::string_view source, std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(source, "__global__");
  return std::any_of(parts.begin() + 1, parts.end(), [&](std::string_view rest) {
    const std::vector<std::string_view> words =
        absl::StrSplit(rest.substr(0, rest.find_first_of("{;")), absl::ByAnyChar(" \t\r\n()"));
    return std::ranges::find(words, name) != words.end();
  });
}

// With no `entry`, the most demanding of all kernels counts.
CudaBuild Attempt(Compilation compilation, std::string_view entry, const CudaCompiler::Run& run) {
  CudaBuild build = {.compiled = run(compilation)};
  build.compilation = std::move(compilation);
  if (!build.compiled.ok()) return build;
  const std::string& log = build.compiled->log;
  const auto kernels = entry.empty() ? KernelsInLog(log) : KernelsInLog(log, entry);
  if (!entry.empty() && kernels.size() == 1) build.symbol = kernels[0].symbol;
  for (const AssembledKernel& kernel : kernels) {
    build.spill_bytes = std::max(build.spill_bytes.value_or(0), kernel.spill_bytes);
  }
  return build;
}

}  // namespace

bool IsNvcc(std::string_view compiler) {
  return fs::path(compiler).filename().native().starts_with("nvcc");
}

absl::StatusOr<CudaCompiler> CudaCompiler::Find(Options options) {
  CudaCompiler found(std::move(options));
  if (IsNvcc(found.options_.compiler)) {
    KDYNO_ASSIGN_OR_RETURN(found.nvcc_, FindCompiler(found.options_.compiler, Language::kCuda));
    return found;
  }
  KDYNO_ASSIGN_OR_RETURN(const fs::path helper, SiblingProgram("kdyno-nvrtc"));
  if (auto nvrtc = FindCompiler(helper.native(), Language::kCuda); nvrtc.ok()) {
    found.nvrtc_ = *std::move(nvrtc);
  }
  // Host code may call CUDA's libraries, whose headers work only with the nvcc that they came with.
  std::vector<fs::path> roots = CudaRoots();
  std::ranges::stable_partition(roots, HasLibraries);
  for (const fs::path& root : roots) {
    if (auto nvcc = FindCompiler((root / "bin/nvcc").native(), Language::kCuda); nvcc.ok()) {
      found.nvcc_ = *std::move(nvcc);
      break;
    }
  }
  if (found.nvrtc_ || found.nvcc_) return found;
  return absl::InvalidArgumentError(
      "cannot find NVRTC or nvcc, to compile CUDA source: install CUDA 12 or 13, or set CUDA_HOME "
      "to its folder");
}

Compilation CudaCompiler::Start(const Compiler& compiler, const fs::path& file,
                                const std::vector<std::string>& defines) const {
  std::error_code error;
  Compilation compilation = {.compiler = &compiler,
                             .leading_flags = {"--ptxas-options=-v"},
                             .source = fs::absolute(file, error),
                             .trailing_flags = options_.flags,
                             .timeout = options_.timeout};
  // Neither compiler lets a later flag override an earlier one.
  const auto add_unless = [&](std::string flag, std::initializer_list<std::string_view> names) {
    for (const std::string& given : options_.flags) {
      if (std::ranges::any_of(names, [&](auto name) { return given.starts_with(name); })) return;
    }
    compilation.leading_flags.push_back(std::move(flag));
  };
  add_unless("-arch=" + options_.arch,
             {"-arch", "--gpu-architecture", "-gencode", "--generate-code"});
  add_unless("-std=c++20", {"-std", "--std"});
  const bool is_nvcc = nvcc_ && &compiler == &*nvcc_;
  if (is_nvcc) {
    add_unless("-O3", {"-O", "--optimize"});
    if (!options_.compiler.empty() && !IsNvcc(options_.compiler)) {
      add_unless("-ccbin=" + options_.compiler, {"-ccbin", "--compiler-bindir"});
    }
  }
  for (const std::string& define : defines) {
    // To nvcc, a comma starts another definition.
    compilation.trailing_flags.push_back(
        "-D" + (is_nvcc ? absl::StrReplaceAll(define, {{",", "\\,"}}) : define));
  }
  return compilation;
}

bool CudaCompiler::GivesWayToNvcc(CudaBuild& by_nvrtc) const {
  const std::string_view error = by_nvrtc.compiled.status().message();
  if (std::ranges::none_of(kNvrtcLimits,
                           [&](auto text) { return absl::StrContains(error, text); })) {
    return false;
  }
  if (nvcc_) return true;
  by_nvrtc.compiled = absl::InvalidArgumentError(
      absl::StrCat(error,
                   "\nNVRTC takes neither host code nor the host's headers. For those, install "
                   "nvcc, or name it with --cc."));
  return false;
}

CudaBuild CudaCompiler::BuildFile(const fs::path& file, const std::vector<std::string>& defines,
                                  const std::string& entry, const Run& run) const {
  const std::string source = ReadFile(file).value_or("");
  const bool has_host_code =
      absl::StrContains(source, "<<<") || absl::StrContains(source, "<cublas");
  if (nvrtc_ && !(nvcc_ && has_host_code)) {
    Compilation compilation = Start(*nvrtc_, file, defines);
    if (IsInstance(entry)) compilation.leading_flags.push_back("--instantiate=" + entry);
    CudaBuild build = Attempt(std::move(compilation), entry, run);
    if (!GivesWayToNvcc(build)) return build;
  }
  return BuildWithNvcc(file, source, defines, entry, run);
}

CudaBuild CudaCompiler::BuildWithNvcc(const fs::path& file, std::string_view source,
                                      const std::vector<std::string>& defines,
                                      const std::string& entry, const Run& run) const {
  const auto as_device_code = [&] {
    Compilation compilation = Start(*nvcc_, file, defines);
    compilation.leading_flags.emplace_back("-cubin");
    if (IsInstance(entry)) {
      compilation.text =
          absl::StrCat("#include \"", compilation.source.native(),
                       "\"\n#line 1 \"--entry\"\nauto* kdyno_entry = &", entry, ";\n");
    }
    return Attempt(std::move(compilation), entry, run);
  };
  const auto as_library = [&] {
    Compilation compilation = Start(*nvcc_, file, defines);
    std::vector<std::string>& flags = compilation.leading_flags;
    Append(flags, {"-shared", "-Xcompiler=-fPIC,-static-libstdc++,-static-libgcc",
                   "-Xlinker=-Bsymbolic,--as-needed,--exclude-libs=ALL"});
    // The user's headers may include cuBLAS's, and --as-needed drops what is not called.
    const bool has_cublas = HasLibraries(nvcc_->program.parent_path().parent_path());
    if (has_cublas || Includes(source, "cublasLt.h")) flags.emplace_back("-lcublasLt");
    if (has_cublas || Includes(source, "cublas_v2.h")) flags.emplace_back("-lcublas");
    if (Includes(source, "cuda.h")) flags.emplace_back("-lcuda");
    CudaBuild build = Attempt(std::move(compilation), "", run);
    build.is_device_code = false;
    return build;
  };
  if (IsInstance(entry)) return as_device_code();

  // Whether the entry is a kernel is known once ptxas has spoken. A wrong guess only costs time.
  CudaBuild build = DeclaresKernel(source, entry) ? as_device_code() : as_library();
  if (!build.compiled.ok()) return build;
  const bool is_kernel = !KernelsInLog(build.compiled->log, entry).empty();
  if (is_kernel == build.is_device_code) return build;
  return is_kernel ? as_device_code() : as_library();
}

CudaBuild CudaCompiler::BuildTvmSource(const fs::path& archive, std::string_view source,
                                       const Run& run) const {
  const auto attempt = [&](const Compiler& compiler, std::initializer_list<std::string> flags) {
    Compilation compilation = Start(compiler, archive, {});
    std::ranges::replace(compilation.leading_flags, "-std=c++20", "-std=c++17");
    Append(compilation.leading_flags,
           {"--use_fast_math", "--ptxas-options=--register-usage-level=10"});
    Append(compilation.leading_flags, flags);
    compilation.text =
        absl::StrCat(kTvmPrelude, absl::StrReplaceAll(source, {{"#include <cuda.h>", ""}}));
    return Attempt(std::move(compilation), "", run);
  };
  if (nvrtc_) {
    CudaBuild build = attempt(*nvrtc_, {"-default-device", "--device-int128"});
    if (!GivesWayToNvcc(build)) return build;
  }
  return attempt(*nvcc_, {"-cubin"});
}

}  // namespace kdyno
