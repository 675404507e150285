#include "core/base/input_file.h"

#include <new>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

absl::Status CheckSize(const fs::path& path, uintmax_t size, const FileLimit& limit) {
  if (std::cmp_less_equal(size, limit.bytes)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(path.native(), " has ", size,
                                                 " bytes, and the limit for ", limit.kind, " is ",
                                                 FormatBytes(limit.bytes)));
}

}  // namespace

absl::Status CheckFileSize(const fs::path& path, const FileLimit& limit) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  return error ? absl::OkStatus() : CheckSize(path, size, limit);
}

absl::StatusOr<std::string> ReadInputFile(const fs::path& path, const FileLimit& limit) {
  KDYNO_RETURN_IF_ERROR(CheckFileSize(path, limit));
  try {
    KDYNO_ASSIGN_OR_RETURN(std::string bytes, ReadFile(path));
    // A pipe's size shows only now.
    KDYNO_RETURN_IF_ERROR(CheckSize(path, bytes.size(), limit));
    return bytes;
  } catch (const std::bad_alloc&) {
    return absl::InvalidArgumentError(
        absl::StrCat(path.native(), " does not fit in this process's memory"));
  }
}

absl::StatusOr<std::string> ReadTextFile(const fs::path& path, const FileLimit& limit) {
  KDYNO_ASSIGN_OR_RETURN(std::string bytes, ReadInputFile(path, limit));
  if (absl::StrContains(bytes, '\0')) {
    return absl::InvalidArgumentError(
        absl::StrCat(path.native(), " is not UTF-8 text: if it is UTF-16, save it as UTF-8"));
  }
  return PlainText(std::move(bytes));
}

std::string PlainText(std::string text) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
  // Files that were joined have a mark on later lines too.
  absl::StrReplaceAll({{absl::StrCat("\n", kByteOrderMark), "\n"}}, &text);
  return text;
}

}  // namespace kdyno
