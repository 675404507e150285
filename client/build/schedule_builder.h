// Turns schedules into kernels that a worker can load.
#ifndef KDYNO_CLIENT_BUILD_SCHEDULE_BUILDER_H_
#define KDYNO_CLIENT_BUILD_SCHEDULE_BUILDER_H_

#include <span>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "client/build/builder.h"
#include "core/target/target.h"
#include "kdyno/v1/compiler.pb.h"

namespace kdyno {

// A request with its workload and schedule, or why there is none.
using ScheduleJob = absl::StatusOr<v1::CompileRequest>;

// As BuildKernels does for files. Of the options, only `timeout` and `on_job_done` apply.
absl::StatusOr<std::vector<v1::Kernel>> BuildSchedules(std::span<const ScheduleJob> jobs,
                                                       const Target& target,
                                                       const BuildOptions& options,
                                                       Artifacts& artifacts,
                                                       const std::stop_token& stop = {});

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_SCHEDULE_BUILDER_H_
