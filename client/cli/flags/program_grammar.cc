#include "client/cli/flags/program_grammar.h"

#include <string>
#include <vector>

#include "client/cli/flags/farm_grammar.h"
#include "client/cli/flags/measure_grammar.h"
#include "client/cli/flags/tune_grammar.h"

namespace kdyno {
namespace {

constexpr char kFooter[] =
    R"(Examples, which tune a kernel, check and time yours, and check this machine:
  kdyno tune matmul:m=512,n=512,k=512 --time 30s --export out
  kdyno run naive.c tiled.c --op matmul:m=128,n=128,k=128
  kdyno doctor

`kdyno COMMAND --help` has a command's flags and examples.)";

constexpr char kOpsFooter[] = R"(Examples:
  kdyno ops
  kdyno ops conv2d softmax:m=8,n=100)";

constexpr char kTargetFooter[] = R"(Examples:
  kdyno target llvm -mcpu=znver4
  kdyno target nvidia/nvidia-h100)";

constexpr char kDoctorFooter[] = R"(Examples:
  kdyno doctor
  kdyno doctor --coordinator farm.example.org:50051

Exit status: 0 no check failed; 1 a check of this machine failed;
2 a wrong call or unreadable input; 3 the coordinator is unreachable or refuses.)";

constexpr char kCompletionFooter[] =
    R"(For every session, put its line in ~/.bashrc, ~/.zshrc or ~/.config/fish/config.fish.

Examples:
  source <(kdyno completion bash)
  source <(kdyno completion zsh)
  kdyno completion fish | source)";

// The commands that tell of kdyno itself.
std::vector<CommandSpec> ReferenceGrammar() {
  return {
      {.name = "ops",
       .id = Command::kOps,
       .summary = "List the ops, or describe an op or a workload",
       .operand = {Operand::kOptional, "OP", "An op, a workload, or FILE.op:FIELD=VALUE,..."},
       .footer = kOpsFooter},
      {.name = "target",
       .id = Command::kTarget,
       .summary = "Print a target's canonical JSON",
       .operand = {Operand::kVerbatim, "SPELLING",
                   "JSON, a tag from `kdyno targets`, or a kind with options"},
       .footer = kTargetFooter},
      {.name = "targets",
       .id = Command::kTargets,
       .summary = "List the kinds of target, and the tags",
       .footer = "Example:\n  kdyno targets | grep jetson"},
      {.name = "doctor",
       .id = Command::kDoctor,
       .summary = "Check this machine and the way to a farm, and say what to mend",
       .footer = kDoctorFooter},
      {.name = "completion",
       .id = Command::kCompletion,
       .summary = "Print the script that lets a shell complete commands",
       .operand = {Operand::kRequired, "bash|zsh|fish", "The shell"},
       .footer = kCompletionFooter},
  };
}

void AddGlobalFlags(CommandSpec& command, Options& options) {
  if (command.operand.kind == Operand::kPassedOn) return;
  command.groups.push_back({"Every command",
                            {
                                {"--json", "", &options.json, "Print one JSON object a line"},
                                {"--coordinator", "HOST:PORT", &options.coordinator,
                                 "Default: $KDYNO_COORDINATOR, else an embedded one"},
                                {"--data", "DIR", &options.data_folder,
                                 "Default: $KDYNO_DATA, else ~/.local/share/kdyno"},
                            }});
  for (CommandSpec& inner : command.commands) AddGlobalFlags(inner, options);
}

}  // namespace

CommandSpec ProgramGrammar(Options& options) {
  CommandSpec program = {
      .name = "kdyno",
      .summary = "kdyno checks, times and tunes compute kernels, on this machine or on a farm.",
      .footer = std::string(kFooter) + kExitStatusHelp};
  for (const std::vector<CommandSpec>& part :
       {MeasureGrammar(options), TuneGrammar(options), JobGrammar(options), FarmGrammar(options),
        ReferenceGrammar()}) {
    program.commands.insert(program.commands.end(), part.begin(), part.end());
  }
  AddGlobalFlags(program, options);
  return program;
}

}  // namespace kdyno
