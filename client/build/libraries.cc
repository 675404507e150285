#include "client/build/libraries.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/str_replace.h"
#include "client/build/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

// A process can hold only one C library, and that is the worker's.
bool IsPartOfLibc(std::string_view name) {
  return StartsWithAny(name, {"ld-linux", "libc.so", "libdl.so", "libm.so", "libmvec.so",
                              "libpthread.so", "libresolv.so", "librt.so", "libutil.so"});
}

// The driver's library must be the worker's own, and the others are hundreds of megabytes.
bool IsPartOfCuda(std::string_view name) {
  return StartsWithAny(name, {"libcuda.so", "libcublas", "libnvrtc"});
}

bool IsInSystemFolder(const fs::path& canonical) {
  return StartsWithAny(canonical.native(), {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"});
}

}  // namespace

absl::Status LibraryFinder::Include(const fs::path& path) {
  KDYNO_ASSIGN_OR_RETURN(const File* file, Load(path));
  included_.push_back(file);
  return absl::OkStatus();
}

std::vector<v1::Library> LibraryFinder::LibrariesFor(std::string_view kernel,
                                                     const fs::path& origin,
                                                     std::span<const fs::path> folders) {
  Search search = {.folders = folders};
  for (const File* file : included_) Add(*file, search);
  AddNeedsOf({.folder = origin, .dynamic = ReadDynamicSection(kernel)}, search);
  return std::move(search.found);
}

absl::StatusOr<const LibraryFinder::File*> LibraryFinder::Load(const fs::path& path) {
  std::error_code error;
  const fs::path canonical = fs::canonical(path, error);
  if (const auto known = files_.find(canonical); known != files_.end()) return &known->second;
  KDYNO_ASSIGN_OR_RETURN(std::string bytes, ReadInputFile(path, kBuiltFileLimit));
  File& file = files_[canonical];
  file.folder = canonical.parent_path();
  file.dynamic = ReadDynamicSection(bytes);
  file.library.set_name(ToValidUtf8(path.filename().native()));
  file.library.set_artifact(artifacts_.Add(std::move(bytes)));
  return &file;
}

const LibraryFinder::File* LibraryFinder::Resolve(const std::string& name, const File& user,
                                                  const Search& search) {
  if (IsPartOfLibc(name)) return nullptr;
  for (const File* file : included_) {
    if (name == file->dynamic.soname || name == file->library.name()) return file;
  }
  if (IsPartOfCuda(name)) return nullptr;
  std::vector<fs::path> folders;
  const std::string& origin = user.folder.native();
  folders.reserve(user.dynamic.run_paths.size());
  for (const std::string& path : user.dynamic.run_paths) {
    folders.emplace_back(absl::StrReplaceAll(path, {{"$ORIGIN", origin}, {"${ORIGIN}", origin}}));
  }
  folders.push_back(user.folder);
  folders.insert(folders.end(), search.folders.begin(), search.folders.end());
  for (const fs::path& folder : folders) {
    std::error_code error;
    const fs::path canonical = fs::canonical(folder / name, error);
    if (error) continue;
    if (IsInSystemFolder(canonical)) return nullptr;
    const File* file = Load(folder / name).value_or(nullptr);
    // A cross compiler's folders also hold this machine's libraries.
    if (file == nullptr || file->dynamic.machine == user.dynamic.machine) return file;
  }
  return nullptr;
}

void LibraryFinder::AddNeedsOf(const File& user, Search& search) {
  for (const std::string& name : user.dynamic.needed) {
    if (const File* file = Resolve(name, user, search)) Add(*file, search);
  }
}

void LibraryFinder::Add(const File& file, Search& search) {
  if (!search.seen.insert(&file).second) return;
  AddNeedsOf(file, search);
  search.found.push_back(file.library);
}

}  // namespace kdyno
