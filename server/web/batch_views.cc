#include <string>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "core/runner/result.h"
#include "server/queue/ids.h"
#include "server/web/views.h"

namespace kdyno {
namespace {

constexpr int kMostSamples = 120;

Json Describe(v1::Batch batch) {
  batch.set_name(Clip(batch.name(), kLongestName));
  return batch;
}

Json Describe(Rankings::Row row, std::string_view batch_id) {
  RunnerResult& result = *row.future.result;
  const int samples = result.samples_s_size();
  if (samples > kMostSamples) {
    for (int i = 0; i < kMostSamples; ++i) {
      result.set_samples_s(i, result.samples_s(int64_t{i} * samples / kMostSamples));
    }
    result.mutable_samples_s()->Truncate(kMostSamples);
  }
  result.set_message(Clip(result.message(), kLongestMessage));
  result.set_output(Clip(result.output(), kLongestMessage));
  result.clear_target();
  return Json::Object({{"id", FutureId(batch_id, row.position)},
                       {"name", Clip(row.future.name, kLongestName)},
                       {"status", StatusName(result.status())},
                       {"best_s", row.best_s},
                       {"samples", samples},
                       {"result", result}});
}

Json Describe(Rankings::Page page, std::string_view batch_id) {
  std::vector<Json> rows;
  rows.reserve(page.rows.size());
  for (Rankings::Row& row : page.rows) rows.push_back(Describe(std::move(row), batch_id));
  return Json::Object({{"first", page.first},
                       {"total", page.total},
                       {"size", Rankings::kPageRows},
                       {"rows", rows}});
}

}  // namespace

absl::StatusOr<Json> BatchesView(Queue& queue, int limit, const Caller& caller) {
  v1::ListBatchesRequest request;
  request.set_limit(limit);
  KDYNO_ASSIGN_OR_RETURN(const v1::ListBatchesResponse listing, queue.ListBatches(request, caller));
  std::vector<Json> batches;
  for (const v1::Batch& batch : listing.batches()) batches.push_back(Describe(batch));
  return batches;
}

absl::StatusOr<Json> BatchView(Queue& queue, Rankings& rankings, std::string_view id,
                               int ranked_page, int failed_page, const Caller& caller) {
  KDYNO_ASSIGN_OR_RETURN(const auto found, queue.GetBatch(id, caller));
  const auto& [batch, serial] = found;
  KDYNO_ASSIGN_OR_RETURN(Rankings::Pages pages, rankings.Read(serial, ranked_page, failed_page));
  std::vector<Json> failures;
  failures.reserve(pages.failures.size());
  for (const auto& [status, count] : pages.failures) {
    failures.push_back(Json::Object({{"status", StatusName(status)}, {"count", count}}));
  }
  return Json::Object({{"batch", Describe(batch)},
                       {"ranked", Describe(std::move(pages.ranked), id)},
                       {"failed", Describe(std::move(pages.failed), id)},
                       {"failures", failures}});
}

}  // namespace kdyno
