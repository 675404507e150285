// Futures and batches as clients see them, read from the store and the backlog.
#ifndef KDYNO_SERVER_QUEUE_FUTURES_H_
#define KDYNO_SERVER_QUEUE_FUTURES_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kdyno/v1/runner.pb.h"
#include "server/queue/backlog.h"
#include "server/queue/caller.h"
#include "server/queue/watch.h"
#include "server/store/job_store.h"

namespace kdyno {

using Ids = google::protobuf::RepeatedPtrField<std::string>;
using FutureList = google::protobuf::RepeatedPtrField<v1::RunnerFuture>;

std::vector<FutureRef> FuturesOf(const BatchRecord& batch);

// In the order asked, with a batch's id standing for its futures. An id that is unknown, or that
// the caller may not see, is NotFound.
absl::StatusOr<std::vector<FutureRef>> FindFutures(const Ids& ids, const Caller& caller,
                                                   JobStore& store);

absl::StatusOr<v1::RunnerFuture> Describe(const FutureRef& future, JobStore& store,
                                          const Backlog& backlog);

// ResourceExhausted if they do not fit a message.
absl::StatusOr<FutureList> Describe(std::span<const FutureRef> futures, JobStore& store,
                                    const Backlog& backlog);

v1::Batch Describe(const BatchRecord& batch, const Backlog& backlog);

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_FUTURES_H_
