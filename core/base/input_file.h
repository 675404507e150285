// Files that a user brings, which any editor may have saved and which may have any size.
#ifndef KDYNO_CORE_BASE_INPUT_FILE_H_
#define KDYNO_CORE_BASE_INPUT_FILE_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace kdyno {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct FileLimit {
  int64_t bytes;
  std::string_view kind;  // As in "a schedule".
};

// Without reading the file. One that is missing or tells no size passes.
absl::Status CheckFileSize(const std::filesystem::path& path, const FileLimit& limit);

absl::StatusOr<std::string> ReadInputFile(const std::filesystem::path& path,
                                          const FileLimit& limit);

// The same for UTF-8 text, which it returns as PlainText does.
absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path, const FileLimit& limit);

// With '\n' for every end of a line, and no byte-order mark at the start of any.
std::string PlainText(std::string text);

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_INPUT_FILE_H_
