#include "core/artifact/tar_archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <memory>

#include "absl/strings/str_cat.h"

namespace kdyno {

bool LooksLikeTar(std::string_view bytes) {
  constexpr size_t kMagicOffset = 257;
  return bytes.starts_with("\x1f\x8b") ||
         (bytes.size() > kMagicOffset && bytes.substr(kMagicOffset).starts_with("ustar"));
}

absl::StatusOr<std::vector<std::string>> ReadObjectsFromTar(std::string_view bytes) {
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  const auto damaged = [&] {
    const char* cause = archive_error_string(reader.get());
    return absl::InvalidArgumentError(absl::StrCat("the archive is truncated or damaged (",
                                                   cause ? cause : "no cause given",
                                                   "): build or copy it again"));
  };
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  if (archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK)
    return damaged();

  std::vector<std::string> objects;
  archive_entry* member;
  for (int state; (state = archive_read_next_header(reader.get(), &member)) != ARCHIVE_EOF;) {
    if (state < ARCHIVE_WARN) return damaged();
    const char* name = archive_entry_pathname(member);
    if (name == nullptr || !std::string_view(name).ends_with(".o")) continue;
    std::string& object = objects.emplace_back();
    std::array<char, 16 << 10> buffer;
    for (ssize_t count;
         (count = archive_read_data(reader.get(), buffer.data(), buffer.size())) != 0;) {
      if (count < 0) return damaged();
      object.append(buffer.data(), count);
    }
  }
  if (objects.empty())
    return absl::InvalidArgumentError(
        "the archive holds no .o file: give a .tar that TVM exported");
  return objects;
}

}  // namespace kdyno
