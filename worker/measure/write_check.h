#ifndef KDYNO_WORKER_MEASURE_WRITE_CHECK_H_
#define KDYNO_WORKER_MEASURE_WRITE_CHECK_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/runner/tensor_spec.h"
#include "worker/measure/bench.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// What can be told of a kernel with nothing to compare it with: that every call writes its outputs.
// Where roles are not given, the first call is a probe that shows which arguments those are.
class WriteCheck {
 public:
  // `tensors` must outlive it.
  explicit WriteCheck(std::span<const TensorSpec> tensors);

  // The arguments whose stores the next call should report.
  ArgumentSet ToWatch() const { return probed_ ? ArgumentSet() : unspecified_; }

  // After each call, which may have `stored` to a watched argument. Tensors in `expected` are left
  // to that stronger check.
  absl::Status Inspect(const Bench& bench, bool stored, const Expectations& expected);

  // About an output that is written in part, which a kernel may mean to do.
  const std::string& caveat() const { return caveat_; }

 private:
  absl::Status InspectOutput(const Bench& bench, size_t tensor);
  absl::Status InspectUnspecified(const Bench& bench) const;

  std::span<const TensorSpec> tensors_;
  ArgumentSet unspecified_;
  bool has_known_output_ = false;
  bool probed_ = false;
  bool stored_in_probe_ = false;
  ArgumentSet changed_in_probe_;
  ArgumentSet unwritten_last_time_;
  std::string caveat_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_WRITE_CHECK_H_
