#include "client/cli/user_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const fs::path& path, int error) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot write ", path.native()));
}

fs::file_status StatusOfLink(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored);
}

bool IsReplaceable(const fs::path& path) {
  const fs::file_status status = StatusOfLink(path);
  return !fs::exists(status) || fs::is_regular_file(status);
}

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace

absl::StatusOr<std::vector<NumberedLine>> ReadLines(const fs::path& path, const FileLimit& limit) {
  KDYNO_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, limit));
  std::vector<NumberedLine> lines;
  int number = 0;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (!line.empty()) lines.push_back({number, std::string(line)});
  }
  return lines;
}

absl::Status CheckWritableFolder(const fs::path& path) {
  if (path.empty()) return absl::InvalidArgumentError("name a folder");
  fs::path existing = path;
  while (!fs::exists(StatusOfLink(existing)) && existing != FolderOf(existing)) {
    existing = FolderOf(existing);
  }
  return TempFolder::Create(existing).status();
}

absl::Status CheckWritableFile(const fs::path& path) {
  if (path.empty()) return absl::InvalidArgumentError("name a file");
  if (std::error_code error; !path.has_filename() || fs::is_directory(path, error)) {
    return CannotWrite(path, EISDIR);
  }
  if (IsReplaceable(path)) return CheckWritableFolder(FolderOf(path));
  return access(path.c_str(), W_OK) == 0 ? absl::OkStatus() : CannotWrite(path, errno);
}

absl::Status WriteOutput(const fs::path& path, std::string_view contents) {
  if (IsReplaceable(path)) {
    KDYNO_RETURN_IF_ERROR(CreateFolder(FolderOf(path)));
    return WriteFile(path, contents);
  }
  const UniqueFd fd(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!fd.valid()) return CannotWrite(path, errno);
  return WithContext(WriteAll(fd.get(), contents), path.native());
}

}  // namespace kdyno
