#include "worker/sandbox/system_call_filter.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

// Stands for the sandbox's own pid until Enforce. No real pid is this high.
constexpr uint32_t kOwnPid = 0x7ead'beef;

// Landlock decides which files these reach.
constexpr std::string_view kAllowed =
    "brk mmap munmap mremap mprotect madvise mincore msync mlock munlock munlockall membarrier "
    "futex futex_waitv set_robust_list set_tid_address rseq sched_yield exit exit_group arch_prctl "
    "rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_sigpending sigaltstack pause "
    "restart_syscall alarm getitimer setitimer timer_create timer_settime timer_gettime "
    "timer_delete "
    "clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage "
    "getpid getppid gettid getuid geteuid getgid getegid getcpu getrandom getrlimit getpriority "
    "uname sysinfo get_mempolicy sched_getaffinity sched_getparam sched_getscheduler "
    "sched_get_priority_max sched_get_priority_min "
    "open openat creat close read readv pread64 write writev pwrite64 lseek ftruncate fsync "
    "fdatasync dup dup2 dup3 pipe pipe2 eventfd2 poll ppoll select pselect6 "
    "stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink "
    "readlinkat getdents64 getcwd chdir umask mkdir mkdirat rmdir unlink unlinkat rename renameat "
    "renameat2 "
    // The channel to the agent is the only socket that it can have.
    "sendmsg recvmsg";

// Libraries try these, and manage without. A filter cannot read clone3's flags.
constexpr std::string_view kUnsupported =
    "clone3 openat2 memfd_create mlockall fallocate mbind set_mempolicy";

// Thread pools may give up if they cannot pin themselves or set a priority. Such calls succeed, and
// do nothing. Only SetOwnAffinity's takes effect, which is known by its odd size of mask.
constexpr std::string_view kIgnored = "sched_setscheduler sched_setparam setpriority";
constexpr size_t kOwnMaskSize = sizeof(cpu_set_t) - 1;

scmp_arg_cmp Equals(unsigned argument, uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value};
}

class RuleWriter {
 public:
  explicit RuleWriter(uint32_t otherwise) : context_(seccomp_init(otherwise), seccomp_release) {}

  void Add(uint32_t action, std::string_view names,
           std::initializer_list<scmp_arg_cmp> conditions = {}) {
    for (const std::string_view name : absl::StrSplit(names, ' ')) {
      const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
      // It knows the name from another architecture. AArch64 has no `open` or `fork`, for one.
      if (number < __NR_SCMP_ERROR) continue;
      if (seccomp_rule_add_array(context_.get(), action, number, conditions.size(),
                                 conditions.begin()) != 0) {
        status_.Update(absl::InternalError(absl::StrCat("libseccomp refuses a rule for ", name)));
      }
    }
  }

  absl::StatusOr<std::vector<sock_filter>> Finish() {
    KDYNO_RETURN_IF_ERROR(status_);
    constexpr int kAsBinaryTree = 2;
    KDYNO_RET_CHECK(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, kAsBinaryTree) == 0);
    // Before 2.6, libseccomp exports only to a file.
    const UniqueFd file(memfd_create("filter", MFD_CLOEXEC));
    if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot compile the seccomp filter");
    KDYNO_RET_CHECK(seccomp_export_bpf(context_.get(), file.get()) == 0);
    const off_t bytes = lseek(file.get(), 0, SEEK_CUR);
    KDYNO_RET_CHECK(bytes > 0);
    std::vector<sock_filter> program(bytes / sizeof(sock_filter));
    KDYNO_RET_CHECK(pread(file.get(), program.data(), bytes, 0) == bytes);
    return program;
  }

 private:
  std::unique_ptr<void, void (*)(void*)> context_;
  absl::Status status_;
};

void AddCpuRules(RuleWriter& rules) {
  rules.Add(SCMP_ACT_ERRNO(ENOSYS), kUnsupported);
  rules.Add(SCMP_ACT_ERRNO(ENOTTY), "ioctl");
}

void AddCudaRules(RuleWriter& rules) {
  rules.Add(SCMP_ACT_ALLOW,
            "memfd_create fallocate mbind set_mempolicy eventfd epoll_create1 epoll_ctl epoll_wait "
            "epoll_pwait timerfd_create timerfd_settime");
  rules.Add(SCMP_ACT_TRAP, "fork vfork execve execveat ptrace process_vm_readv process_vm_writev");
  rules.Add(SCMP_ACT_TRAP, "clone", {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0}});
  rules.Add(SCMP_ACT_TRAP, "socket", {{0, SCMP_CMP_NE, AF_UNIX, 0}});
  // Every family of requests but those of terminals, sockets and file systems.
  for (uint64_t family = 0; family <= 0xff; ++family) {
    if (family != 'T' && family != 0x89 && family != 'f' && family != 'X' && family != 0x94)
      rules.Add(SCMP_ACT_ALLOW, "ioctl", {{1, SCMP_CMP_MASKED_EQ, 0xff00, family << 8}});
  }
}

}  // namespace

absl::StatusOr<SystemCallFilter> SystemCallFilter::Compile(SandboxProfile profile) {
  const bool is_cuda = profile == SandboxProfile::kCuda;
  RuleWriter rules(is_cuda ? SCMP_ACT_ERRNO(ENOSYS) : SCMP_ACT_TRAP);
  is_cuda ? AddCudaRules(rules) : AddCpuRules(rules);
  rules.Add(SCMP_ACT_ALLOW, kAllowed);
  rules.Add(SCMP_ACT_ERRNO(0), kIgnored);
  rules.Add(SCMP_ACT_ERRNO(0), "sched_setaffinity", {{1, SCMP_CMP_NE, kOwnMaskSize, 0}});
  rules.Add(SCMP_ACT_ALLOW, "sched_setaffinity", {{1, SCMP_CMP_EQ, kOwnMaskSize, 0}, Equals(0, 0)});

  rules.Add(SCMP_ACT_ALLOW, "clone", {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
  rules.Add(SCMP_ACT_ALLOW, "kill tgkill", {Equals(0, kOwnPid)});
  rules.Add(SCMP_ACT_ALLOW, "prlimit64", {Equals(0, 0)});
  for (const int option : {PR_SET_NAME, PR_GET_NAME})
    rules.Add(SCMP_ACT_ALLOW, "prctl", {Equals(0, option)});
#ifdef __aarch64__
  // Libraries ask how long SVE's and SME's vectors are. The toolchain's headers predate SME.
  constexpr int kSmeGetLength = 64;
  for (const int option : {PR_SVE_GET_VL, kSmeGetLength})
    rules.Add(SCMP_ACT_ALLOW, "prctl", {Equals(0, option)});
#endif
  // The others can send signals, or take locks that reach outside.
  for (const int command : {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL}) {
    rules.Add(SCMP_ACT_ALLOW, "fcntl", {Equals(1, command)});
  }
  if (profile == SandboxProfile::kHexagon) {
    rules.Add(SCMP_ACT_ALLOW, "execveat", {Equals(0, kSimulatorDescriptor)});
    // The simulator passes SIGSYS on to the harness, which names the forbidden call.
    rules.Add(SCMP_ACT_ALLOW, "rt_sigaction");
  } else {
    // The handler that names a forbidden call stays.
    rules.Add(SCMP_ACT_ALLOW, "rt_sigaction", {{0, SCMP_CMP_NE, SIGSYS, 0}});
    rules.Add(SCMP_ACT_ERRNO(0), "rt_sigaction", {{0, SCMP_CMP_EQ, SIGSYS, 0}});
  }

  SystemCallFilter filter;
  KDYNO_ASSIGN_OR_RETURN(filter.program_, rules.Finish());
  return filter;
}

bool SystemCallFilter::Available() {
  // Only a host that has filters gets as far as the missing program.
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, nullptr) != 0 && errno == EFAULT;
}

absl::Status SystemCallFilter::Enforce() const {
  std::vector<sock_filter> program = program_;
  const pid_t pid = getpid();
  for (sock_filter& instruction : program) {
    if (instruction.k == kOwnPid) instruction.k = pid;
  }
  const sock_fprog header = {static_cast<uint16_t>(program.size()), program.data()};
  const auto install = [&](unsigned flags) {
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC | flags,
                   &header) == 0;
  };
  // Without the flag, some kernels turn off store forwarding's speculation, which changes times.
  // gVisor does not know it.
  if (install(SECCOMP_FILTER_FLAG_SPEC_ALLOW) || (errno == EINVAL && install(0)))
    return absl::OkStatus();
  return absl::UnavailableError(
      absl::ErrnoToStatus(errno, "cannot install the seccomp filter").message());
}

void SetOwnAffinity(const cpu_set_t& cpus) {
  syscall(SYS_sched_setaffinity, 0, kOwnMaskSize, &cpus);
}

std::string SystemCallName(int number, SandboxProfile profile) {
  // Hexagon has Linux's generic numbers, which libseccomp knows as AArch64's.
  const uint32_t table = profile == SandboxProfile::kHexagon ? SCMP_ARCH_AARCH64 : SCMP_ARCH_NATIVE;
  const std::unique_ptr<char, void (*)(void*)> name(seccomp_syscall_resolve_num_arch(table, number),
                                                    std::free);
  return name ? name.get() : absl::StrCat("number ", number);
}

}  // namespace kdyno
