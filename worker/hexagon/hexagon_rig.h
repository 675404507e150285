#ifndef KDYNO_WORKER_HEXAGON_HEXAGON_RIG_H_
#define KDYNO_WORKER_HEXAGON_HEXAGON_RIG_H_

#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "core/base/unique_fd.h"
#include "core/hexagon/harness/mailbox.h"
#include "worker/measure/rig.h"
#include "worker/sandbox/sandbox.h"

namespace kdyno {

struct Simulator {
  UniqueFd program;
  int newest_version;  // Of the architecture that it runs, such as 67.
};

// Gives each kernel a simulator of its own on `cpu`, which works on the bench's very memory. A
// call's seconds are its packets at a nominal clock.
class HexagonRig final : public Rig {
 public:
  // `simulator` must outlive it.
  HexagonRig(SandboxHost host, const Simulator& simulator, int cpu)
      : host_(std::move(host)), simulator_(simulator), cpu_(cpu) {}

  absl::StatusOr<std::unique_ptr<LoadedKernel>> Load(const RunnerInput& input, Bench& bench,
                                                     LoadOptions options) override;

  // Whether a harness with no kernel starts, if it is marked as built for that version.
  absl::Status Try(int version);

  Steadiness steadiness() const override { return Steadiness::kExact; }
  Granularity granularity() const override { return {.page = kHexagonPage, .alignment = 128}; }

 private:
  const SandboxHost host_;
  const Simulator& simulator_;
  const int cpu_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_HEXAGON_HEXAGON_RIG_H_
