#include "client/cli/commands/emit_command.h"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/build/build_core.h"
#include "client/cli/commands/code_format.h"
#include "client/cli/inputs/schedules.h"
#include "client/cli/inputs/settings.h"
#include "client/cli/inputs/task_list.h"
#include "client/cli/output/json.h"
#include "client/cli/output/terminal.h"
#include "core/base/cpus.h"
#include "core/base/text.h"
#include "core/compiler/compiler_process.h"
#include "core/export/export_folder.h"
#include "core/op/workload.h"
#include "core/schedule/stored/replay.h"
#include "core/schedule/stored/stored_trace.h"
#include "core/target/host.h"

namespace kdyno {
namespace {

constexpr char kReplay[] = "replay";

absl::StatusOr<v1::Product> ProductOf(const EmitOptions& options) {
  if (options.export_folder) {
    if (options.export_folder->empty())
      return absl::InvalidArgumentError("--export: name a folder");
    return v1::PRODUCT_EXPORT;
  }
  if (options.format == kReplay) return v1::PRODUCT_TRACE;
  if (const auto product = ProductNamed(options.format)) return *product;
  return absl::InvalidArgumentError(
      absl::StrCat("--format ", options.format, ": give one of ", kCodeFormats, ", ", kReplay));
}

absl::StatusOr<v1::CompileRequest> RequestOf(const Workload& workload, const EmitOptions& options) {
  KDYNO_ASSIGN_OR_RETURN(const v1::Product product, ProductOf(options));
  absl::StatusOr<Target> target = Target::Parse(options.target);
  KDYNO_RETURN_IF_ERROR(WithContext(target.status(), "--target"));
  KDYNO_ASSIGN_OR_RETURN(target, WithThreads(*target, options.threads));
  KDYNO_ASSIGN_OR_RETURN(v1::CompileRequest request,
                         ScheduleJobOf(MessageOf(workload), options.schedule));
  request.set_target(target->ToJson());
  request.set_product(product);
  request.set_entry(ToValidUtf8(options.entry));
  if (options.seed) {
    KDYNO_ASSIGN_OR_RETURN(const uint64_t seed, ParseSeed(*options.seed));
    request.set_seed(seed);
  }
  return request;
}

// Python asks for one at each step, so it does without the compiler's process.
absl::Status PrintReplay(const Workload& workload, const v1::CompileRequest& request) {
  if (!request.has_trace())
    return absl::InvalidArgumentError("--format replay needs --schedule FILE");
  KDYNO_ASSIGN_OR_RETURN(const Trace trace, FromMessage(request.trace()));
  const auto seed = request.has_seed() ? std::optional(request.seed()) : std::nullopt;
  KDYNO_ASSIGN_OR_RETURN(const std::string line, ReplayAsJson(workload.computation, trace, seed));
  Print(absl::StrCat(absl::StripTrailingAsciiWhitespace(line), "\n"));
  return absl::OkStatus();
}

absl::StatusOr<v1::CompileResponse> AskCompiler(const Session& session,
                                                const v1::CompileRequest& request) {
  KDYNO_ASSIGN_OR_RETURN(const double seconds,
                         ParseTimeout("--build-timeout", session.options().emit.build_timeout));
  // The other products are too little work to disturb a measurement, or to wait for one.
  std::optional<CoreLease> lease;
  if (const v1::Product product = request.product(); product == v1::PRODUCT_EXPORT ||
                                                     product == v1::PRODUCT_LLVM ||
                                                     product == v1::PRODUCT_ASSEMBLY) {
    KDYNO_ASSIGN_OR_RETURN(lease, MoveToFreeCore(OnePerCore(AllowedCpus()), session.stop()));
  }
  KDYNO_ASSIGN_OR_RETURN(
      v1::CompileResponse response,
      CompilerProcess().Compile(request, std::chrono::duration<double>(seconds), session.stop()));
  if (!response.error().empty()) return absl::InvalidArgumentError(response.error());
  return response;
}

// Returns the paths.
absl::StatusOr<std::vector<std::string>> Export(const std::filesystem::path& folder,
                                                const v1::CompileResponse& response) {
  const std::map<std::string, std::string> files(response.files().begin(), response.files().end());
  KDYNO_RETURN_IF_ERROR(WithContext(WriteExport(folder, files), "--export"));
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const auto& [name, contents] : files) paths.push_back(folder / name);
  return paths;
}

// Why this machine cannot run a kernel for that target. It may have any number of cores.
absl::StatusOr<StringList> HostMismatches(std::string_view spelling) {
  KDYNO_ASSIGN_OR_RETURN(const Target target, Target::Parse(spelling));
  const Target host = DetectHostTarget(1);
  if (&target.kind() != &host.kind()) return StringList{"is not of kind " + target.kind().name};
  return host.kind().mismatches(target.options(), host.options());
}

}  // namespace

absl::StatusOr<ExitStatus> EmitCommand(const Session& session) {
  const std::vector<std::string>& operands = session.options().operands;
  const EmitOptions& options = session.options().emit;
  if (operands.size() != 1) {
    return absl::InvalidArgumentError(
        "emit takes one workload, with no blanks, as in matmul:m=128,n=128,k=128");
  }
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, ReadWorkload(operands[0]));
  KDYNO_ASSIGN_OR_RETURN(const v1::CompileRequest request, RequestOf(workload, options));
  if (options.format == kReplay) {
    KDYNO_RETURN_IF_ERROR(PrintReplay(workload, request));
    return ExitStatus::kSuccess;
  }
  KDYNO_ASSIGN_OR_RETURN(const v1::CompileResponse response, AskCompiler(session, request));

  JsonObject json;
  json.Add("workload", workload.spelling).Add("target", RawJson{response.target()});
  std::string text = response.product();
  if (options.export_folder) {
    KDYNO_ASSIGN_OR_RETURN(const auto paths, Export(*options.export_folder, response));
    KDYNO_ASSIGN_OR_RETURN(const StringList mismatches, HostMismatches(response.target()));
    json.Add("files", paths).Add("host_mismatches", mismatches);
    text = absl::StrJoin(paths, "\n");
  } else {
    json.Add("format", options.format).Add("text", text);
  }
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  Print(session.options().json ? json.Line() : text);
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
