#include "server/queue/futures.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "core/base/api_limits.h"
#include "core/base/status_macros.h"
#include "server/queue/ids.h"

namespace kdyno {

std::vector<FutureRef> FuturesOf(const BatchRecord& batch) {
  std::vector<FutureRef> futures;
  futures.reserve(batch.size);
  for (int i = 0; i < batch.size; ++i)
    futures.push_back({FutureId(batch.id, i), {batch.serial, i}});
  return futures;
}

absl::StatusOr<std::vector<FutureRef>> FindFutures(const Ids& ids, const Caller& caller,
                                                   JobStore& store) {
  std::vector<FutureRef> futures;
  std::optional<BatchRecord> batch;
  for (const std::string& id : ids) {
    const auto [batch_id, position] = ParseId(id);
    if (!batch || batch->id != batch_id) {
      KDYNO_ASSIGN_OR_RETURN(batch, store.FindBatch(batch_id));
    }
    if (!batch || !caller.Sees(batch->owner) || position >= batch->size) {
      return absl::NotFoundError(
          absl::StrCat("no future or batch has the id '", id.substr(0, 64),
                       "': `kdyno jobs` lists the batches of this coordinator"));
    }
    if (position) {
      futures.push_back({id, {batch->serial, *position}});
    } else {
      for (FutureRef& future : FuturesOf(*batch)) futures.push_back(std::move(future));
    }
    if (std::ssize(futures) > kMaxFuturesPerCall) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the ids name over ", kMaxFuturesPerCall, " futures: split the call"));
    }
  }
  return futures;
}

absl::StatusOr<v1::RunnerFuture> Describe(const FutureRef& future, JobStore& store,
                                          const Backlog& backlog) {
  KDYNO_ASSIGN_OR_RETURN(FutureRecord record, store.ReadFuture(future.key));
  v1::RunnerFuture described;
  described.set_id(future.id);
  described.set_name(std::move(record.name));
  if (record.result) {
    described.set_state(v1::STATE_DONE);
    *described.mutable_result() = *std::move(record.result);
  } else {
    described.set_state(backlog.IsRunning(future.key) ? v1::STATE_RUNNING : v1::STATE_QUEUED);
  }
  return described;
}

absl::StatusOr<FutureList> Describe(std::span<const FutureRef> futures, JobStore& store,
                                    const Backlog& backlog) {
  constexpr size_t kFramingBytes = 8;
  FutureList list;
  size_t bytes = 0;
  for (const FutureRef& future : futures) {
    KDYNO_ASSIGN_OR_RETURN(v1::RunnerFuture described, Describe(future, store, backlog));
    bytes += described.ByteSizeLong() + kFramingBytes;
    if (bytes > kMaxMessageBytes) {
      return absl::ResourceExhaustedError(
          "the answer would be over 64 MiB: ask for fewer futures, or call Watch");
    }
    list.Add(std::move(described));
  }
  return list;
}

v1::Batch Describe(const BatchRecord& batch, const Backlog& backlog) {
  v1::Batch described;
  described.set_id(batch.id);
  described.set_name(batch.name);
  described.set_owner(batch.owner);
  const timespec create_time = absl::ToTimespec(batch.create_time);
  described.mutable_create_time()->set_seconds(create_time.tv_sec);
  described.mutable_create_time()->set_nanos(static_cast<int>(create_time.tv_nsec));
  const int unfinished = batch.size - batch.ok - batch.failed;
  described.set_running(backlog.RunningIn(batch.serial));
  described.set_queued(unfinished - described.running());
  described.set_ok(batch.ok);
  described.set_failed(batch.failed);
  described.set_device_seconds(batch.device_seconds);
  return described;
}

}  // namespace kdyno
