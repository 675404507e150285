#include "core/base/data_folder.h"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/digest.h"
#include "core/base/file.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

fs::path PathFromEnvironment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path ChooseDataFolder(std::string_view flag) {
  if (!flag.empty()) return flag;
  if (fs::path own = PathFromEnvironment("KDYNO_DATA"); !own.empty()) return own;
  if (fs::path xdg = PathFromEnvironment("XDG_DATA_HOME"); !xdg.empty()) return xdg / "kdyno";
  if (fs::path home = PathFromEnvironment("HOME"); !home.empty()) {
    return home / ".local/share/kdyno";
  }
  return {};
}

bool FitsSocketAddress(const std::string& path) {
  return path.size() < sizeof(sockaddr_un::sun_path) &&
         std::ranges::all_of(
             path,
             [](char c) {
               return absl::ascii_isalnum(c) || c == '/' || c == '.' || c == '_' || c == '-';
             });
}

}  // namespace

absl::StatusOr<fs::path> OpenDataFolder(std::string_view flag) {
  const fs::path folder = ChooseDataFolder(flag);
  if (folder.empty()) return absl::InvalidArgumentError("HOME is not set: give --data DIR");
  std::error_code error;
  const bool existed = fs::exists(folder, error);
  if (const absl::Status created = CreateFolder(folder); !created.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(created.message(), "; choose another data folder with --data"));
  }
  if (!existed) fs::permissions(folder, fs::perms::owner_all, error);
  fs::path absolute = fs::canonical(folder, error);
  if (error) return absl::ErrnoToStatus(error.value(), folder.native());
  return absolute;
}

absl::StatusOr<fs::path> CoordinatorSocket(const fs::path& data_folder) {
  if (fs::path inside = data_folder / "coordinator.sock"; FitsSocketAddress(inside)) return inside;

  // Not $TMPDIR: every process of this user must arrive at the same path.
  const fs::path folder = absl::StrCat("/tmp/kdyno-", getuid());
  mkdir(folder.c_str(), S_IRWXU);
  struct stat info;
  if (lstat(folder.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != getuid() ||
      (info.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat(folder.native(), " is not a private folder of this user: remove it, or give ",
                     "--data a short path of plain letters"));
  }
  return folder / absl::StrCat(DigestOf(data_folder.native()).substr(0, 32), ".sock");
}

}  // namespace kdyno
