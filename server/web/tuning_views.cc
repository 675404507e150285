#include <algorithm>
#include <string>
#include <vector>

#include "core/base/status_macros.h"
#include "core/schedule/stored/stored_trace.h"
#include "server/web/views.h"

namespace kdyno {
namespace {

constexpr int kTasksPerPage = 20;

Json DescribeTask(const v1::Tuning& job, int task) {
  const v1::TaskProgress& progress = job.progress().tasks(task);
  v1::Record best = progress.best();
  best.clear_trace();
  best.clear_workload();
  best.clear_target();
  return Json::Object(
      {{"name", Clip(job.spec().tasks(task).name(), kLongestName)},
       {"workload", Clip(job.spec().tasks(task).workload().spelling(), kLongestName)},
       {"weight", job.spec().tasks(task).weight()},
       {"trials", progress.trials()},
       {"best", progress.has_best() ? Json(best) : Json()}});
}

Json Describe(const v1::Tuning& job) {
  int64_t trials = 0;
  for (const v1::TaskProgress& task : job.progress().tasks()) trials += task.trials();
  return Json::Object({{"id", job.id()},
                       {"owner", job.owner()},
                       {"state", v1::TuningState_Name(job.state())},
                       {"message", Clip(job.message(), kLongestMessage)},
                       {"create_time", job.create_time()},
                       {"device_model", Clip(job.spec().placement().device_model(), kLongestName)},
                       {"threads", job.spec().placement().threads()},
                       {"budget_s", job.spec().time_s()},
                       {"budget_trials", job.spec().trials()},
                       {"elapsed_s", job.progress().elapsed_s()},
                       {"in_finals", job.progress().in_finals()},
                       {"trials", trials},
                       {"tasks", job.spec().tasks_size()},
                       {"first_task", DescribeTask(job, 0)}});
}

bool HasTasks(const v1::Tuning& job) {
  return job.spec().tasks_size() > 0 && job.spec().tasks_size() == job.progress().tasks_size();
}

}  // namespace

absl::StatusOr<Json> TuningsView(Tunings& tunings, int limit, const Caller& caller) {
  v1::ListTuningsRequest request;
  request.set_limit(limit);
  KDYNO_ASSIGN_OR_RETURN(const v1::ListTuningsResponse listing, tunings.List(request, caller));
  std::vector<Json> jobs;
  for (const v1::Tuning& job : listing.tunings()) {
    KDYNO_RET_CHECK(HasTasks(job));
    jobs.push_back(Describe(job));
  }
  return jobs;
}

absl::StatusOr<Json> TuningView(Tunings& tunings, std::string_view id, int task,
                                const Caller& caller) {
  KDYNO_ASSIGN_OR_RETURN(const v1::Tuning job, tunings.Get(id, caller));
  KDYNO_RET_CHECK(HasTasks(job));
  const int total = job.spec().tasks_size();
  task = std::min(task, total - 1);
  const int first = task - task % kTasksPerPage;
  std::vector<Json> rows;
  for (int i = first; i < std::min(first + kTasksPerPage, total); ++i) {
    rows.push_back(DescribeTask(job, i));
  }
  v1::TaskProgress progress = job.progress().tasks(task);
  Trace schedule;
  if (progress.has_best()) {
    KDYNO_ASSIGN_OR_RETURN(schedule, FromMessage(progress.best().trace()));
  }
  progress.clear_best();
  return Json::Object(
      {{"job", Describe(job)},
       {"tasks",
        Json::Object(
            {{"first", first}, {"total", total}, {"size", kTasksPerPage}, {"rows", rows}})},
       {"task", task},
       {"progress", progress},
       {"schedule", ToString(schedule)}});
}

}  // namespace kdyno
