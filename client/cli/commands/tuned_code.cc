#include "client/cli/commands/tuned_code.h"

#include <chrono>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/build/build_core.h"
#include "client/cli/inputs/task_list.h"
#include "client/cli/user_file.h"
#include "core/base/cpus.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/export/export_folder.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

// The schedule has been compiled once already, so this guards only against a hang.
constexpr std::chrono::minutes kBuildTimeout{10};

absl::StatusOr<v1::CompileResponse> Compile(const v1::Record& record, v1::Product product,
                                            std::string_view entry, CompilerProcess& compiler) {
  v1::CompileRequest request;
  *request.mutable_workload() = record.workload();
  *request.mutable_trace() = record.trace();
  request.set_target(record.target());
  request.set_product(product);
  request.set_entry(ToValidUtf8(entry));
  KDYNO_ASSIGN_OR_RETURN(v1::CompileResponse response, compiler.Compile(request, kBuildTimeout));
  if (response.error().empty()) return response;
  return absl::InvalidArgumentError(
      absl::StrCat(record.workload().spelling(), ": ", response.error()));
}

fs::path FolderOf(const Tuned& one, const fs::path& folder) {
  return one.name.empty() ? folder : folder / one.name;
}

std::string EntryOf(const Tuned& one, std::string_view entry) {
  return absl::StrCat(entry, entry.empty() || one.name.empty() ? "" : "_", one.name);
}

}  // namespace

absl::Status CheckExport(std::span<const Tuned> tuned, const fs::path& folder,
                         std::string_view entry) {
  if (!entry.empty() && !IsIdentifier(entry)) {
    return absl::InvalidArgumentError(absl::StrCat("--entry '", entry, "' is not a C identifier"));
  }
  if (folder.empty()) return absl::InvalidArgumentError("--export: name a folder");
  for (const Tuned& one : tuned) {
    KDYNO_RETURN_IF_ERROR(WithContext(CheckWritableFolder(FolderOf(one, folder)), "--export"));
  }
  return absl::OkStatus();
}

absl::Status Export(std::span<Tuned> tuned, const fs::path& folder, std::string_view entry,
                    const std::stop_token& hurry) {
  const absl::StatusOr<CoreLease> lease = MoveToFreeCore(OnePerCore(AllowedCpus()), hurry);
  if (!absl::IsCancelled(lease.status())) KDYNO_RETURN_IF_ERROR(lease.status());
  CompilerProcess compiler;
  for (Tuned& one : tuned) {
    if (!one.progress.has_best()) continue;
    KDYNO_ASSIGN_OR_RETURN(
        const v1::CompileResponse response,
        Compile(one.progress.best(), v1::PRODUCT_EXPORT, EntryOf(one, entry), compiler));
    const std::map<std::string, std::string> files(response.files().begin(),
                                                   response.files().end());
    KDYNO_RETURN_IF_ERROR(WriteExport(FolderOf(one, folder), files));
    for (const auto& [name, contents] : files) one.files.push_back(FolderOf(one, folder) / name);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> TextOf(const v1::Record& record, v1::Product product,
                                   std::string_view entry, CompilerProcess& compiler) {
  KDYNO_ASSIGN_OR_RETURN(const v1::CompileResponse response,
                         Compile(record, product, entry, compiler));
  return response.product();
}

}  // namespace kdyno
