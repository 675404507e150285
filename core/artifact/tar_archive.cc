#include "core/artifact/tar_archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <cstdint>
#include <memory>

#include "absl/strings/str_cat.h"

namespace kdyno {
namespace {

// A quarter of a sandbox's default memory, which must hold the objects and their linked copy.
constexpr int64_t kMaxExpandedMebibytes = 512;
constexpr int kMaxMembers = 10'000;

absl::Status TooLarge(const auto&... excess) {
  return absl::InvalidArgumentError(
      absl::StrCat("the archive ", excess..., ": keep only the kernel's objects in it"));
}

}  // namespace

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
  // The bytes themselves count as a filter.
  if (archive_filter_count(reader.get()) > 2) {
    return absl::InvalidArgumentError("the archive is compressed more than once: gunzip it");
  }

  std::vector<std::string> objects;
  int members = 0;
  int64_t bytes_left = kMaxExpandedMebibytes << 20;
  archive_entry* member;
  for (int state; (state = archive_read_next_header(reader.get(), &member)) != ARCHIVE_EOF;) {
    if (state < ARCHIVE_WARN) return damaged();
    if (++members > kMaxMembers) return TooLarge("has over ", kMaxMembers, " members");
    // Going by the header refuses a member before any of it is expanded. A skipped one costs time.
    const int64_t size = archive_entry_size(member);
    if (size < 0 || size > bytes_left) {
      return TooLarge("expands to over ", kMaxExpandedMebibytes, " MiB");
    }
    bytes_left -= size;
    const char* name = archive_entry_pathname(member);
    if (name == nullptr || !std::string_view(name).ends_with(".o")) continue;
    std::string& object = objects.emplace_back();
    std::array<char, 16 << 10> buffer;
    for (ssize_t count;
         (count = archive_read_data(reader.get(), buffer.data(), buffer.size())) != 0;) {
      // A sparse member's holes may add up to more than its header says.
      if (count < 0 || count > size - std::ssize(object)) return damaged();
      object.append(buffer.data(), count);
    }
  }
  if (objects.empty())
    return absl::InvalidArgumentError(
        "the archive holds no .o file: give a .tar that TVM exported");
  return objects;
}

}  // namespace kdyno
