#include "core/export/export_folder.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

// As a linker leaves a library: whoever may read it may execute it.
void MakeExecutable(const fs::path& path) {
  if (struct stat info; stat(path.c_str(), &info) == 0) {
    chmod(path.c_str(), info.st_mode | (info.st_mode & 0444) >> 2);
  }
}

}  // namespace

absl::Status WriteExport(const fs::path& folder, const std::map<std::string, std::string>& files) {
  KDYNO_RETURN_IF_ERROR(CreateFolder(folder));
  KDYNO_ASSIGN_OR_RETURN(const TempFolder staging, TempFolder::Create(folder));
  for (const auto& [name, contents] : files) {
    KDYNO_RET_CHECK(!absl::StrContains(name, '/'));
    if (std::error_code error; fs::is_directory(folder / name, error)) {
      return absl::ErrnoToStatus(EISDIR, absl::StrCat("cannot write ", (folder / name).native()));
    }
    KDYNO_RETURN_IF_ERROR(WriteFile(staging.path() / name, contents));
    if (name.ends_with(".so")) MakeExecutable(staging.path() / name);
  }
  for (const auto& [name, contents] : files) {
    const fs::path path = folder / name;
    if (std::rename((staging.path() / name).c_str(), path.c_str()) != 0) {
      return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", path.native()));
    }
  }
  return absl::OkStatus();
}

}  // namespace kdyno
