#include "core/codegen/testing/run_kernels.h"

#include <sys/wait.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/status_macros.h"
#include "core/codegen/compile.h"
#include "core/codegen/machine.h"
#include "core/codegen/testing/harness.h"
#include "core/hexagon/files.h"
#include "core/hexagon/simulator.h"
#include "core/target/host.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

constexpr size_t kWord = sizeof(uint64_t);

std::string Tool(std::string_view name) {
  const char* toolchain = std::getenv("KDYNO_TOOLCHAIN");
  return toolchain ? absl::StrCat(toolchain, "/bin/", name) : std::string(name);
}

absl::Status Run(const std::vector<std::string>& command) {
  KDYNO_ASSIGN_OR_RETURN(const Completion end, RunToCompletion(command, std::chrono::minutes(10)));
  if (end.wait_status == 0) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat(command[0], " ", DescribeExit(end.wait_status), ": ", end.output));
}

bool IsEmulated(const Machine& machine) {
  return machine.processor.architecture != TripleArchitecture(HostTriple());
}

absl::StatusOr<fs::path> EmulatorFor(const Machine& machine) {
  return machine.hvx ? FindHexagonSimulator() : fs::path(Tool("qemu-execve-aarch64"));
}

absl::Status WriteHarness(const Machine& machine, const fs::path& path) {
  const std::string& triple = machine.triple;
  thread_local std::map<std::string, std::string> objects;
  if (objects.contains(triple)) return WriteFile(path, objects[triple]);
  std::vector<std::string> command = {Tool("clang"),
                                      "--no-default-config",
                                      "--target=" + triple,
                                      "-O1",
                                      "-ffreestanding",
                                      "-fno-stack-protector",
                                      "-fno-pic",
                                      "-I.",
                                      "-c",
                                      "core/codegen/testing/harness.c",
                                      "-o",
                                      path};
  // Clang's default is a later core than QEMU has.
  if (machine.hvx) command.push_back("-mcpu=" + machine.processor.cpu);
  KDYNO_RETURN_IF_ERROR(Run(command));
  KDYNO_ASSIGN_OR_RETURN(std::string object, ReadFile(path));
  objects[triple] = std::move(object);
  return absl::OkStatus();
}

absl::Status Verdict(int wait_status) {
  if (wait_status == 0) return absl::OkStatus();
  const std::map<int, std::string> faults = {
      {kAborted, "aborted"},
      {kLeaked, "leaked memory"},
      {kWrotePastTheEnd, "wrote past the end of a tensor"},
      {kChangedAnInput, "changed an input"},
      {kUnsteady, "gave a result that depends on memory which it never wrote"}};
  return absl::InternalError("the kernel " + (WIFEXITED(wait_status)
                                                  ? faults.at(WEXITSTATUS(wait_status))
                                                  : DescribeExit(wait_status)));
}

// The kernels for one start of the harness, and its file.
class Batch {
 public:
  Batch(const Target& target, fs::path folder) : target_(target), folder_(std::move(folder)) {}

  absl::Status Add(const KernelRun& run) {
    const Program& program = run.program;
    const size_t arguments = program.inputs.size() + program.outputs.size();
    KDYNO_RET_CHECK(arguments <= kMostArguments && run.inputs.size() == program.inputs.size());
    for (size_t i = 0; i < run.inputs.size(); ++i) {
      KDYNO_RET_CHECK(std::ssize(run.inputs[i]) == program.inputs[i].bytes());
    }
    Kernel kernel = {.entry = absl::StrCat("kernel", kernels_.size()), .status_at = file_.size()};
    KDYNO_ASSIGN_OR_RETURN(const std::string object,
                           Compile(program, target_, {.entry = kernel.entry}));
    KDYNO_RETURN_IF_ERROR(WriteFile(folder_ / kernel.entry, object));

    for (const size_t word : {size_t{0}, run.inputs.size(), arguments}) AppendWord(word);
    for (const Buffer& input : program.inputs) AppendWord(input.bytes());
    for (const Buffer& output : program.outputs) AppendWord(output.bytes());
    for (const std::string& input : run.inputs) AppendBytes(input);
    for (const Buffer& output : program.outputs) {
      kernel.outputs.emplace_back(file_.size(), output.bytes());
      AppendBytes(std::string(output.bytes(), 0));
    }
    kernels_.push_back(std::move(kernel));
    return absl::OkStatus();
  }

  absl::Status LinkAndRun() {
    KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target_));
    const fs::path harness = folder_ / "harness.o";
    const fs::path script = folder_ / "table.ld";
    const fs::path program = folder_ / "program";
    const fs::path file = folder_ / "file";
    std::vector<std::string> link = {Tool("ld.lld"), "--threads=1", "-T",   script,
                                     "-o",           program,       harness};
    std::string table;
    for (const Kernel& kernel : kernels_) {
      link.push_back(folder_ / kernel.entry);
      absl::StrAppend(&table, machine.hvx ? "LONG(" : "QUAD(", kernel.entry, ") ");
    }
    if (machine.hvx) {
      link.push_back(folder_ / kHexagonLibrary.name);
      KDYNO_RETURN_IF_ERROR(WriteFile(link.back(), {kHexagonLibrary.bytes, kHexagonLibrary.size}));
    }
    KDYNO_RETURN_IF_ERROR(WriteHarness(machine, harness));
    KDYNO_RETURN_IF_ERROR(WriteFile(script, "SECTIONS { .table : ALIGN(8) { kKernels = .; " +
                                                table + "} } INSERT AFTER .text;"));
    KDYNO_RETURN_IF_ERROR(Run(link));

    const uint64_t count = kernels_.size();
    std::memcpy(file_.data(), &count, kWord);
    KDYNO_RETURN_IF_ERROR(WriteFile(file, file_));
    std::vector<std::string> command = {program, file};
    if (IsEmulated(machine)) {
      KDYNO_ASSIGN_OR_RETURN(const fs::path emulator, EmulatorFor(machine));
      command.insert(command.begin(), emulator);
    }
    KDYNO_RETURN_IF_ERROR(Run(command));
    KDYNO_ASSIGN_OR_RETURN(file_, ReadFile(file));
    return absl::OkStatus();
  }

  KernelOutputs OutputsOf(size_t position) const {
    const Kernel& kernel = kernels_[position];
    int wait_status = 0;
    std::memcpy(&wait_status, &file_[kernel.status_at], sizeof(wait_status));
    KDYNO_RETURN_IF_ERROR(Verdict(wait_status));
    std::vector<std::string> outputs;
    outputs.reserve(kernel.outputs.size());
    for (const auto& [start, size] : kernel.outputs) outputs.push_back(file_.substr(start, size));
    return outputs;
  }

 private:
  struct Kernel {
    std::string entry;
    size_t status_at;
    std::vector<std::pair<size_t, size_t>> outputs;  // Where each starts, and its size.
  };

  void AppendWord(uint64_t word) { file_.append(reinterpret_cast<const char*>(&word), kWord); }
  void AppendBytes(std::string_view bytes) { file_.append(bytes).append(-bytes.size() % kWord, 0); }

  const Target& target_;
  const fs::path folder_;
  std::vector<Kernel> kernels_;
  std::string file_ = std::string(kWord, 0);
};

}  // namespace

std::vector<InstructionSet> InstructionSets(int cores) {
  const auto set = [&](const char* name, std::string_view flags) {
    return InstructionSet{name, *Target::Parse(absl::StrCat("llvm -num-cores=", cores, flags))};
  };
  return {set("sse2", " -mcpu=x86-64"),
          set("avx2", " -mcpu=x86-64-v3"),
          set("avx2_vnni", " -mcpu=x86-64-v3 -mattr=+avxvnni"),
          set("avx512", " -mcpu=x86-64-v4"),
          set("avx512_vnni", " -mcpu=x86-64-v4 -mattr=+avx512vnni"),
          set("neon", " -mcpu=cortex-a72"),
          set("neon_dotprod", " -mcpu=neoverse-n1"),
          {"hvx", *Target::Parse("qcom/hexagon-v66")},
          {"hvx_v67", *Target::Parse("hexagon -mcpu=hexagonv67")}};
}

absl::Status CheckRunnable(const Target& target) {
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  if (machine.processor.architecture != "x86_64" && IsEmulated(machine)) return absl::OkStatus();
  const StringList lacks =
      target.kind().mismatches(target.options(), DetectHostTarget(1).options());
  if (lacks.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError("this machine " + absl::StrJoin(lacks, " and "));
}

std::vector<KernelOutputs> RunKernels(std::span<const KernelRun> runs, const Target& target) {
  const absl::StatusOr<TempFolder> folder = TempFolder::Create();
  absl::Status status = folder.ok() ? CheckRunnable(target) : folder.status();
  if (!status.ok()) return {runs.size(), status};

  Batch batch(target, folder->path());
  std::vector<absl::Status> added;
  for (const KernelRun& run : runs) added.push_back(batch.Add(run));
  status = batch.LinkAndRun();

  std::vector<KernelOutputs> results;
  size_t position = 0;
  for (absl::Status& each : added) {
    each.Update(status);
    results.push_back(each.ok() ? batch.OutputsOf(position++) : each);
  }
  return results;
}

}  // namespace kdyno
