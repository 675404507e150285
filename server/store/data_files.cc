#include "server/store/data_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/unique_fd.h"
#include "server/store/access_schema.h"
#include "server/store/artifact_schema.h"
#include "server/store/job_schema.h"
#include "server/store/tuning_schema.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

// Artifacts come after the batches that name them, so a backup has all that those need.
constexpr std::pair<const char*, const Database::Schema*> kFiles[] = {
    {"access.db", &kAccessSchema},
    {"tuning.db", &kTuningSchema},
    {"jobs.db", &kJobSchema},
    {"artifacts.db", &kArtifactSchema}};

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

absl::Status Sync(const fs::path& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return fsync(file.get()) == 0 ? absl::OkStatus() : absl::ErrnoToStatus(errno, path.native());
}

}  // namespace

absl::Status CheckFormats(const fs::path& data_folder) {
  for (const auto& [name, schema] : kFiles) {
    if (!Exists(data_folder / name)) continue;
    KDYNO_RETURN_IF_ERROR(Database::OpenToRead(data_folder / name, *schema).status());
  }
  return absl::OkStatus();
}

absl::Status BackUp(const fs::path& data_folder, const fs::path& destination) {
  if (!Exists(data_folder / "jobs.db")) {
    return absl::NotFoundError(absl::StrCat("no coordinator has used ", data_folder.native(),
                                            ": name its data folder with --data"));
  }
  if (Exists(destination)) {
    return absl::AlreadyExistsError(
        absl::StrCat(destination.native(), " exists: name a new folder"));
  }
  const fs::path parent = fs::absolute(destination / "..").lexically_normal();
  KDYNO_RETURN_IF_ERROR(CreateFolder(parent));
  KDYNO_ASSIGN_OR_RETURN(const TempFolder partial, TempFolder::Create(parent));
  for (const auto& [name, schema] : kFiles) {
    if (!Exists(data_folder / name)) continue;
    KDYNO_ASSIGN_OR_RETURN(const auto database, Database::OpenToRead(data_folder / name, *schema));
    KDYNO_RETURN_IF_ERROR(WithContext(database->CopyTo(partial.path() / name),
                                      "cannot copy to " + destination.native()));
  }
  std::error_code error;
  if (Exists(data_folder / "tls")) fs::copy(data_folder / "tls", partial.path() / "tls", error);
  if (error) return absl::ErrnoToStatus(error.value(), (data_folder / "tls").native());
  for (const fs::path& file : fs::recursive_directory_iterator(partial.path(), error)) {
    KDYNO_RETURN_IF_ERROR(Sync(file));
  }
  KDYNO_RETURN_IF_ERROR(Sync(partial.path()));
  fs::rename(partial.path(), destination, error);
  return error ? absl::ErrnoToStatus(error.value(), destination.native()) : Sync(parent);
}

}  // namespace kdyno
