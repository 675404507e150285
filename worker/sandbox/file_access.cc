#include "worker/sandbox/file_access.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <exception>
#include <filesystem>
#include <initializer_list>

namespace kdyno {
namespace {

// Landlock's interface. The toolchain's kernel headers predate it, and libc has no wrappers.
constexpr int kCreateRuleset = 444;
constexpr int kAddRule = 445;
constexpr int kRestrictSelf = 446;
constexpr int kQueryAbi = 1;
constexpr int kPathBeneath = 1;

struct [[gnu::packed]] PathBeneath {
  uint64_t rights;
  int32_t fd;
};

constexpr uint64_t kExecute = 1 << 0;
constexpr uint64_t kWriteFile = 1 << 1;
constexpr uint64_t kReadFile = 1 << 2;
constexpr uint64_t kReadFolder = 1 << 3;
constexpr uint64_t kRemoveFolder = 1 << 4;
constexpr uint64_t kRemoveFile = 1 << 5;
constexpr uint64_t kMakeFolder = 1 << 7;
constexpr uint64_t kMakeFile = 1 << 8;
constexpr uint64_t kMove = 1 << 13;      // Since ABI 2.
constexpr uint64_t kTruncate = 1 << 14;  // Since ABI 3.

constexpr uint64_t kRead = kReadFile | kReadFolder;
constexpr uint64_t kRightsOfFiles = kReadFile | kWriteFile | kTruncate;
constexpr uint64_t kScratch =
    kRead | kRightsOfFiles | kRemoveFolder | kRemoveFile | kMakeFolder | kMakeFile | kMove;

uint64_t RightsKnownTo(int abi) {
  return (uint64_t{1} << (abi >= 3 ? 15 : abi == 2 ? 14 : 13)) - 1;
}

// Where this installation keeps the C++ runtime, and with it OpenMP's.
std::string OwnLibraryFolder() {
  Dl_info library;
  if (dladdr(reinterpret_cast<void*>(&std::terminate), &library) == 0) return "";
  return std::filesystem::path(library.dli_fname).parent_path();
}

}  // namespace

FileAccess::FileAccess(SandboxProfile profile, std::span<const std::string> readable_paths)
    : profile_(profile), abi_(static_cast<int>(syscall(kCreateRuleset, nullptr, 0, kQueryAbi))) {
  for (const char* path :
       {"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64",
        "/etc/ld.so.cache", "/sys/devices/system/cpu", "/sys/devices/system/node", "/proc/cpuinfo",
        "/proc/meminfo", "/dev/zero", "/dev/urandom"}) {
    AddRule(path, kRead, rules_);
  }
  AddRule(OwnLibraryFolder(), kReadFile, rules_);
  AddRule("/dev/null", kRightsOfFiles, rules_);
  for (const std::string& path : readable_paths) AddRule(path, kRead, rules_);
  if (profile == SandboxProfile::kCuda) AddCudaRules();
  if (profile == SandboxProfile::kHexagon && !readable_paths.empty()) {
    // A simulator that is not static also needs the dynamic linker.
    for (const char* path :
         {readable_paths[0].c_str(), "/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"}) {
      AddRule(path, kReadFile | kExecute, rules_);
    }
  }
}

// The driver manages without a file that is missing, but fails on one that it may not open.
void FileAccess::AddCudaRules() {
  for (const char* path :
       {"/sys", "/proc/driver", "/proc/sys", "/proc/bus/pci", "/proc/devices", "/proc/modules",
        "/proc/filesystems", "/proc/stat", "/proc/version", "/proc/zoneinfo", "/dev/random",
        "/etc/nvidia", "/etc/localtime", "/usr/share/nvidia"}) {
    AddRule(path, kRead, rules_);
  }
  AddRule("/dev/zero", kRightsOfFiles, rules_);
  std::error_code error;
  for (const auto& device : std::filesystem::directory_iterator("/dev", error)) {
    const std::string name = device.path().filename();
    // After the first come a Jetson's, and the last is how WSL reaches a GPU.
    if (name.starts_with("nvidia") || name.starts_with("nvhost") || name == "nvgpu" ||
        name == "nvmap" || name == "host1x-fence" || name == "dxg")
      AddRule(device.path(), kRead | kRightsOfFiles, rules_);
  }
}

void FileAccess::AddRule(const std::string& path, uint64_t rights, std::vector<Rule>& rules) {
  UniqueFd fd(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status;
  if (!fd.valid() || fstat(fd.get(), &status) != 0) return;
  rules.push_back(
      {std::move(fd), S_ISDIR(status.st_mode) ? rights : rights & (kRightsOfFiles | kExecute)});
}

absl::Status FileAccess::Enforce(std::span<const std::string> files) const {
  std::vector<Rule> own;
  AddRule(".", kScratch, own);
  AddRule("/proc/self", kRead, own);  // Runtimes find their stack's bounds there.
  // The driver names its threads there, and fails if it cannot.
  if (profile_ == SandboxProfile::kCuda) AddRule("/proc/self/task", kRightsOfFiles, own);
  for (const std::string& file : files) AddRule(file, kRead, own);

  const uint64_t known = RightsKnownTo(abi_);
  const UniqueFd ruleset(static_cast<int>(syscall(kCreateRuleset, &known, sizeof known, 0)));
  if (!ruleset.valid()) return absl::ErrnoToStatus(errno, "cannot create a Landlock ruleset");
  for (const auto* rules : std::initializer_list<const std::vector<Rule>*>{&rules_, &own}) {
    for (const Rule& rule : *rules) {
      const PathBeneath beneath = {rule.rights & known, rule.path.get()};
      if (syscall(kAddRule, ruleset.get(), kPathBeneath, &beneath, 0) != 0) {
        return absl::ErrnoToStatus(errno, "cannot add a Landlock rule");
      }
    }
  }
  if (syscall(kRestrictSelf, ruleset.get(), 0) != 0) {
    return absl::ErrnoToStatus(errno, "cannot enforce a Landlock ruleset");
  }
  return absl::OkStatus();
}

}  // namespace kdyno
