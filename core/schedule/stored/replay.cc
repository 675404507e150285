#include "core/schedule/stored/replay.h"

#include <vector>

#include "core/base/status_macros.h"
#include "core/schedule/schedule.h"
#include "core/schedule/stored/stored_trace.h"
#include "google/protobuf/json/json.h"
#include "kdyno/v1/trace.pb.h"

namespace kdyno {

absl::StatusOr<std::string> ReplayAsJson(const Computation& computation, const Trace& trace,
                                         std::optional<uint64_t> seed) {
  Schedule schedule(computation, seed);
  std::vector<Operand> results;
  for (const Step& step : trace) results = schedule.Apply(step);
  KDYNO_RETURN_IF_ERROR(schedule.status());

  v1::Replay replay;
  *replay.mutable_trace() = ToMessage(schedule.trace());
  for (const Operand& result : results) *replay.add_results() = ToMessage(result);
  for (const StagePlan& planned : schedule.plan().stages) {
    v1::Replay::Stage& stage = *replay.add_stages();
    stage.set_name(planned.name());
    for (const Loop& name : schedule.LoopsOf(planned.name())) {
      v1::Replay::Loop& loop = *stage.add_loops();
      loop.set_name(name);
      loop.set_extent(schedule.ExtentOf(name));
    }
  }
  std::string text;
  KDYNO_RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(replay, &text));
  return text + "\n";
}

}  // namespace kdyno
