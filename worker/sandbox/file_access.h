// Which files a sandbox can open, enforced by Landlock.
#ifndef KDYNO_WORKER_SANDBOX_FILE_ACCESS_H_
#define KDYNO_WORKER_SANDBOX_FILE_ACCESS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/base/unique_fd.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

class FileAccess {
 public:
  // System libraries, what describes the CPUs, what the profile's device needs, and
  // `readable_paths`. For Hexagon, the first of those is the simulator, which may be executed.
  FileAccess(SandboxProfile profile, std::span<const std::string> readable_paths);

  bool available() const { return abi_ > 0; }

  // Confines the calling thread, and those that it starts, to the above, to reading `files`, and to
  // its working folder.
  absl::Status Enforce(std::span<const std::string> files) const;

 private:
  struct Rule {
    UniqueFd path;
    uint64_t rights;
  };

  static void AddRule(const std::string& path, uint64_t rights, std::vector<Rule>& rules);

  void AddCudaRules();

  SandboxProfile profile_;
  int abi_;
  std::vector<Rule> rules_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_FILE_ACCESS_H_
