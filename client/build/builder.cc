#include "client/build/builder.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <map>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <variant>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/build/build_cache.h"
#include "client/build/compilation.h"
#include "client/build/compiler.h"
#include "client/build/cross_compiler.h"
#include "client/build/cuda_compiler.h"
#include "client/build/hexagon_builder.h"
#include "client/build/libraries.h"
#include "core/artifact/launch_list.h"
#include "core/base/cpus.h"
#include "core/base/file.h"
#include "core/base/input_file.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/target/hexagon.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMaxCacheBytes = 1 << 30;

// The ways in which a job gets its bytes. A Compilation is the fourth.
struct AsItIs {};
struct CudaSource {};
struct TvmSource {
  std::string text;
};
using Plan = absl::StatusOr<std::variant<AsItIs, CudaSource, TvmSource, Compilation>>;

// A GPU's target need not tell its host's features, so this is the architecture's baseline.
absl::StatusOr<Target> ProcessorOf(const Target& target) {
  if (target.kind().name != "cuda") return target;
  TargetOptions options = {{"kind", std::string("llvm")}};
  if (const auto triple = target.host() ? target.host()->GetString("mtriple") : std::nullopt) {
    options["mtriple"] = *triple;
  }
  return Target::Create(std::move(options));
}

// All of it that depends on neither the job nor the options.
absl::StatusOr<Compilation> CompilationFor(const Compiler& compiler, const Target& target) {
  if (IsHexagon(target)) return HexagonCompilation(compiler, target);
  KDYNO_ASSIGN_OR_RETURN(const Target processor, ProcessorOf(target));
  Compilation compilation = {.compiler = &compiler, .trailing_flags = LinkFlags(compiler)};
  KDYNO_ASSIGN_OR_RETURN(compilation.leading_flags, CompileFlags(compiler, processor));
  return compilation;
}

// Plans jobs, and looks for a language's compiler only when a job needs it.
class Planner {
 public:
  Planner(const Target& target, const BuildOptions& options) : target_(target), options_(options) {}

  // The outer error is the options' fault, and the inner one the job's. A plan points into this
  // object.
  absl::StatusOr<std::vector<Plan>> PlanAll(std::span<const BuildJob> jobs) {
    std::vector<Plan> plans;
    for (const BuildJob& job : jobs) {
      if (const absl::Status usable = CheckKernelFile(job.file); !usable.ok()) {
        plans.emplace_back(usable);
      } else if (const FileKind kind = *KindOfFile(job.file); kind == FileKind::kCuda) {
        KDYNO_RETURN_IF_ERROR(FindCuda(job));
        plans.emplace_back(CudaSource());
      } else if (kind == FileKind::kC || kind == FileKind::kCxx) {
        KDYNO_ASSIGN_OR_RETURN(
            Compilation compilation,
            CompilationOf(job, kind == FileKind::kC ? Language::kC : Language::kCxx));
        plans.emplace_back(std::move(compilation));
      } else if (std::optional<std::string> source = TvmCudaSource(job.file)) {
        KDYNO_RETURN_IF_ERROR(FindCuda(job));
        plans.emplace_back(TvmSource{*std::move(source)});
      } else {
        plans.emplace_back(AsItIs());
      }
    }
    return plans;
  }

  // Once a plan needs it.
  const CudaCompiler& cuda() const { return *cuda_; }

 private:
  absl::Status FindCuda(const BuildJob& job) {
    if (cuda_) return absl::OkStatus();
    if (target_.kind().name != "cuda") {
      return absl::InvalidArgumentError(absl::StrCat(job.file.native(),
                                                     " is built for cuda targets, not for ",
                                                     target_.kind().name, ": change the target"));
    }
    KDYNO_ASSIGN_OR_RETURN(
        cuda_, CudaCompiler::Find({.arch = target_.GetString("arch").value_or(kDefaultCudaArch),
                                   .compiler = options_.compiler,
                                   .flags = options_.flags,
                                   .timeout = options_.timeout}));
    return absl::OkStatus();
  }

  absl::StatusOr<Compiler> FindCompilerOf(Language language) const {
    const std::string name = IsNvcc(options_.compiler) ? "" : options_.compiler;
    if (IsHexagon(target_)) return FindClang(name, language);
    KDYNO_ASSIGN_OR_RETURN(const Target processor, ProcessorOf(target_));
    return FindCompilerFor(processor, name, language,
                           cuda_ ? std::span<const std::string>() : options_.flags);
  }

  absl::StatusOr<Compilation> CompilationOf(const BuildJob& job, Language language) {
    if (!compilers_.contains(language)) {
      KDYNO_ASSIGN_OR_RETURN(Compiler found, FindCompilerOf(language));
      compilers_.emplace(language, std::move(found));
    }
    KDYNO_ASSIGN_OR_RETURN(Compilation compilation,
                           CompilationFor(compilers_.at(language), target_));
    compilation.source = job.file;
    compilation.timeout = options_.timeout;
    std::vector<std::string>& flags = compilation.trailing_flags;
    // Beside CUDA source, the user's flags are in its compiler's dialect.
    std::ranges::copy_if(options_.flags, std::back_inserter(flags), [&](const std::string& flag) {
      return !cuda_ || (flag.size() > 2 && (flag.starts_with("-I") || flag.starts_with("-D")));
    });
    for (const std::string& define : job.defines) flags.push_back("-D" + define);
    return compilation;
  }

  const Target& target_;
  const BuildOptions& options_;
  std::map<Language, Compiler> compilers_;
  std::optional<CudaCompiler> cuda_;
};

v1::Build RecordOf(const Compilation& compilation) {
  v1::Build build;
  build.set_compiler(compilation.compiler->version);
  for (const auto* flags : {&compilation.leading_flags, &compilation.trailing_flags}) {
    for (const std::string& flag : *flags) build.add_flags(ToValidUtf8(flag));
  }
  return build;
}

// Where the linker may have found a library that the run path does not lead to.
std::vector<fs::path> LinkFolders(const Compilation& compilation) {
  std::vector<fs::path> folders = FoldersAfter("-L", compilation);
  std::error_code error;
  const fs::path bin = fs::canonical(compilation.compiler->program, error).parent_path();
  folders.insert(folders.end(), {bin / "../lib64", bin / "../lib"});
  return folders;
}

// A kernel, before its bytes have a digest.
struct Built {
  v1::Kernel kernel;
  absl::StatusOr<std::string> bytes = std::string();
  std::vector<fs::path> link_folders;
};

Built BuiltBy(const Compilation& compilation, absl::StatusOr<Compiled> compiled) {
  Built built = {.link_folders = LinkFolders(compilation)};
  *built.kernel.mutable_build() = RecordOf(compilation);
  if (compiled.ok()) {
    built.bytes = std::move(compiled->bytes);
  } else {
    built.bytes = compiled.status();
  }
  return built;
}

Built BuiltBy(CudaBuild build) {
  Built built = BuiltBy(build.compilation, std::move(build.compiled));
  if (build.spill_bytes) built.kernel.mutable_build()->set_spill_bytes(*build.spill_bytes);
  return built;
}

absl::StatusOr<std::string> BytesOf(const fs::path& file) {
  KDYNO_ASSIGN_OR_RETURN(std::string bytes, ReadInputFile(file, kBuiltFileLimit));
  // Compilers skip a byte-order mark, but NVIDIA's assembler does not.
  if (absl::EqualsIgnoreCase(file.extension().native(), ".ptx")) return PlainText(std::move(bytes));
  return bytes;
}

Built Build(const BuildJob& job, const Plan& plan, const Planner& planner,
            const CudaCompiler::Run& compile, Artifacts& artifacts) {
  if (!plan.ok()) return {.bytes = plan.status()};
  if (const auto* compilation = std::get_if<Compilation>(&*plan)) {
    return BuiltBy(*compilation, compile(*compilation));
  }
  if (const auto* source = std::get_if<TvmSource>(&*plan)) {
    Built built = BuiltBy(planner.cuda().BuildTvmSource(job.file, source->text, compile));
    if (!built.bytes.ok()) return built;
    built.kernel.set_device_code(artifacts.Add(*std::move(built.bytes)));
    built.bytes = ReadFile(job.file);
    return built;
  }
  Built built;
  std::string entry = job.entry;
  if (std::holds_alternative<CudaSource>(*plan)) {
    CudaBuild build =
        planner.cuda().BuildFile(job.file, job.defines, entry.empty() ? "kernel" : entry, compile);
    const bool needs_launch = build.is_device_code;
    if (!build.symbol.empty()) entry = build.symbol;
    built = BuiltBy(std::move(build));
    if (needs_launch) built.kernel.mutable_launch();
  } else {
    built.bytes = BytesOf(job.file);
    const bool lists_launches = built.bytes.ok() && LaunchList::IsAtStartOf(*built.bytes);
    if (*KindOfFile(job.file) == FileKind::kDeviceCode && !lists_launches)
      built.kernel.mutable_launch();
  }
  built.kernel.set_entry(ToValidUtf8(entry));
  return built;
}

// Calls `function` with each index below `count`, from `threads` threads, none of them the caller.
void ParallelFor(size_t count, size_t threads, const std::function<void(size_t)>& function) {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> pool(std::min(count, threads));
  for (std::jthread& thread : pool) {
    thread = std::jthread([&] {
      for (size_t i = next++; i < count; i = next++) function(i);
    });
  }
}

}  // namespace

absl::StatusOr<std::vector<v1::Kernel>> BuildKernels(std::span<const BuildJob> jobs,
                                                     const Target& target,
                                                     const BuildOptions& options,
                                                     Artifacts& artifacts,
                                                     const std::stop_token& stop) {
  LibraryFinder libraries(artifacts);
  for (const fs::path& path : options.libraries) KDYNO_RETURN_IF_ERROR(libraries.Include(path));
  Planner planner(target, options);
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Plan> plans, planner.PlanAll(jobs));

  BuildCache cache(options.cache_folder);
  const std::vector<int> cpus = OnePerCore(AllowedCpus());
  const CudaCompiler::Run compile = [&](const Compilation& compilation) {
    return Compile(compilation, cache, cpus, stop);
  };
  HexagonLinker linker;
  std::vector<Built> all(jobs.size());
  ParallelFor(jobs.size(), cpus.size(), [&](size_t i) {
    if (stop.stop_requested()) return;
    all[i] = Build(jobs[i], plans[i], planner, compile, artifacts);
    if (auto& bytes = all[i].bytes; IsHexagon(target) && bytes.ok() && IsHexagonObject(*bytes)) {
      bytes = linker.Link(*std::move(bytes), options.timeout, stop);
    }
    if (options.on_job_done) options.on_job_done();
  });
  cache.Trim(kMaxCacheBytes);
  if (stop.stop_requested()) return Interrupted();

  std::vector<v1::Kernel> kernels;
  for (size_t i = 0; i < jobs.size(); ++i) {
    auto& [built, bytes, folders] = all[i];
    v1::Kernel& kernel = kernels.emplace_back(std::move(built));
    if (!bytes.ok()) {
      kernel.mutable_build()->set_error(ToValidUtf8(bytes.status().message()));
      continue;
    }
    const fs::path origin = (fs::path(".") / jobs[i].file).parent_path();
    for (v1::Library& library : libraries.LibrariesFor(*bytes, origin, folders)) {
      *kernel.add_libraries() = std::move(library);
    }
    kernel.set_artifact(artifacts.Add(*std::move(bytes)));
  }
  return kernels;
}

}  // namespace kdyno
