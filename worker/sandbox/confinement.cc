#include "worker/sandbox/confinement.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"

namespace kdyno {
namespace {

absl::Status Check(int64_t result, std::string_view what) {
  return result == 0 ? absl::OkStatus() : absl::ErrnoToStatus(errno, what);
}

absl::Status LimitResources(SandboxProfile profile) {
  // NVIDIA's driver opens its devices many times over.
  const rlim_t descriptors = profile == SandboxProfile::kCuda ? 4096 : 256;
  // Memory, threads and time have no limit that would name its cause, so the agent watches those.
  const std::pair<int, rlim_t> limits[] = {
      {RLIMIT_CORE, 0}, {RLIMIT_NOFILE, descriptors}, {RLIMIT_FSIZE, rlim_t{256} << 20}};
  for (const auto& [resource, most] : limits) {
    rlimit limit;
    KDYNO_RETURN_IF_ERROR(Check(getrlimit(resource, &limit), "cannot read a resource limit"));
    limit.rlim_cur = limit.rlim_max = std::min(most, limit.rlim_max);
    KDYNO_RETURN_IF_ERROR(Check(setrlimit(resource, &limit), "cannot set a resource limit"));
  }
  // If the machine runs out of memory all the same, a sandbox should go first.
  const UniqueFd score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  std::ignore = write(score.get(), "1000", 4);
  return absl::OkStatus();
}

absl::Status DropPrivileges() {
  __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
  KDYNO_RETURN_IF_ERROR(Check(syscall(SYS_capset, &header, none), "cannot drop capabilities"));
  return Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot give up new privileges");
}

void SetEnvironment(const std::string& scratch_folder, int threads) {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
  for (const char* name : {"HOME", "TMPDIR"}) setenv(name, scratch_folder.c_str(), 1);
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
    setenv(name, std::to_string(threads).c_str(), 1);
  }
  // NOLINTEND(concurrency-mt-unsafe)
}

void CloseAbove(int highest_fd_to_keep) {
  constexpr int kCloseRange = 436;  // Newer than the toolchain's kernel headers.
  if (syscall(kCloseRange, highest_fd_to_keep + 1, ~0U, 0) == 0) return;
  for (int fd = highest_fd_to_keep + 1; fd < 1024; ++fd) close(fd);
}

}  // namespace

absl::StatusOr<Confinement> Confinement::Prepare(SandboxProfile profile,
                                                 std::span<const std::string> readable_paths) {
  KDYNO_ASSIGN_OR_RETURN(SystemCallFilter system_calls, SystemCallFilter::Compile(profile));
  return Confinement(profile, FileAccess(profile, readable_paths), std::move(system_calls));
}

Confinement::Confinement(SandboxProfile profile, FileAccess files, SystemCallFilter system_calls)
    : profile_(profile),
      files_(std::move(files)),
      system_calls_(std::move(system_calls)),
      protections_{.landlock = files_.available(), .seccomp = SystemCallFilter::Available()} {}

absl::Status Confinement::MoveIn(const SharedBlock& block) {
  const std::string scratch_folder(block.scratch_folder.view());
  KDYNO_RETURN_IF_ERROR(Check(chdir(scratch_folder.c_str()), "cannot enter the scratch folder"));
  SetEnvironment(scratch_folder, CPU_COUNT(&block.cpus));
  return absl::OkStatus();
}

absl::Status Confinement::LimitFiles(const SharedBlock& block, int highest_fd_to_keep) const {
  KDYNO_RETURN_IF_ERROR(LimitResources(profile_));
  KDYNO_RETURN_IF_ERROR(DropPrivileges());
  if (protections_.landlock) {
    std::vector<std::string> artifacts = {kKernelLink};
    for (size_t i = 0; i < block.library_count; ++i)
      artifacts.emplace_back(block.libraries[i].view());
    KDYNO_RETURN_IF_ERROR(files_.Enforce(artifacts));
  }
  CloseAbove(highest_fd_to_keep);
  return absl::OkStatus();
}

absl::Status Confinement::LimitSystemCalls() const {
  return protections_.seccomp ? system_calls_.Enforce() : absl::OkStatus();
}

}  // namespace kdyno
