// Checks a request and readies it for the store. This work needs none of the queue's locks.
#ifndef KDYNO_SERVER_QUEUE_ADMISSION_H_
#define KDYNO_SERVER_QUEUE_ADMISSION_H_

#include <map>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "kdyno/v1/runner.pb.h"
#include "server/queue/batch.h"
#include "server/store/artifact_store.h"
#include "server/store/job_store.h"

namespace kdyno {

struct Submission {
  BatchRecord record;
  std::vector<RunnerInput> inputs;
  std::map<int, RunnerResult> unbuilt;  // By position.
  std::vector<int> lanes;               // Of each input.
  std::shared_ptr<Batch> batch;         // The other inputs.
};

// Stores the attached artifacts too. An input with no queue timeout gets `queue_timeout_s`, which
// then holds whichever coordinator resumes it.
absl::StatusOr<Submission> Admit(const v1::RunRequest& request, const std::string& owner,
                                 ArtifactStore& artifacts, double queue_timeout_s);
absl::StatusOr<Submission> Admit(const v1::CompareRequest& request, const std::string& owner,
                                 ArtifactStore& artifacts, double queue_timeout_s);

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_ADMISSION_H_
