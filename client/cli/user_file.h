// Files that a user names on the command line.
#ifndef KDYNO_CLIENT_CLI_USER_FILE_H_
#define KDYNO_CLIENT_CLI_USER_FILE_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/input_file.h"

namespace kdyno {

struct NumberedLine {
  int number;  // From 1.
  std::string text;
};

// The lines of a UTF-8 file that are not blank, whatever ends them, without a byte-order mark.
absl::StatusOr<std::vector<NumberedLine>> ReadLines(const std::filesystem::path& path,
                                                    const FileLimit& limit);

// Each tells whether a later write would be refused, and leaves nothing behind.
absl::Status CheckWritableFolder(const std::filesystem::path& path);
absl::Status CheckWritableFile(const std::filesystem::path& path);

// As WriteFile, but it creates the folder, and writes through a link, a pipe or a device.
absl::Status WriteOutput(const std::filesystem::path& path, std::string_view contents);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_USER_FILE_H_
