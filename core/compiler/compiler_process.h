#ifndef KDYNO_CORE_COMPILER_COMPILER_PROCESS_H_
#define KDYNO_CORE_COMPILER_COMPILER_PROCESS_H_

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/child_process.h"
#include "core/base/unique_fd.h"
#include "kdyno/v1/compiler.pb.h"

namespace kdyno {

// Compiles schedules in a kdyno-compiler, because LLVM aborts on some inputs and never ends on
// others. The program is started when it is needed, and ends with this object or this process.
//
// Not thread-safe: to compile in parallel, have one for each thread.
class CompilerProcess {
 public:
  // Default: the kdyno-compiler beside the running program.
  explicit CompilerProcess(std::vector<std::string> command = {});

  // Compiles on the calling thread's cores. Whatever is the request's fault is the response's
  // `error`: a refusal, a crash, or taking longer than `timeout`. The call fails only if the
  // program cannot be started, or as Cancelled on `stop`.
  absl::StatusOr<v1::CompileResponse> Compile(const v1::CompileRequest& request,
                                              std::chrono::duration<double> timeout,
                                              const std::stop_token& stop = {});

 private:
  absl::Status Start(const std::stop_token& stop);

  std::vector<std::string> command_;
  std::unique_ptr<ChildProcess> process_;  // Null when none runs.
  UniqueFd channel_;                       // Its standard input, on which it also answers.
  int requests_ = 0;                       // Those that it was sent.
};

}  // namespace kdyno

#endif  // KDYNO_CORE_COMPILER_COMPILER_PROCESS_H_
