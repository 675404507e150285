// The workloads that a command line names, directly or in files of weighted workloads.
#ifndef KDYNO_CLIENT_CLI_INPUTS_TASK_LIST_H_
#define KDYNO_CLIENT_CLI_INPUTS_TASK_LIST_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/op/workload.h"
#include "kdyno/v1/tuning.pb.h"

namespace kdyno {

// Each operand is a workload, or a file with a `[NAME] WORKLOAD [WEIGHT]` on each line. Errors give
// the file and the line.
absl::StatusOr<std::vector<v1::TuneTask>> ReadTasks(std::span<const std::string> operands);

// Makes one task of equal workloads, with the sum of their weights and the first name among them.
// `notify` is told of each other name.
std::vector<v1::TuneTask> MergeTasks(std::span<const v1::TuneTask> tasks,
                                     absl::FunctionRef<void(std::string_view)> notify);

v1::Workload MessageOf(const Workload& workload);

// Whether it can name a C function.
bool IsIdentifier(std::string_view text);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_TASK_LIST_H_
