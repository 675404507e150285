#include "server/web/rankings.h"

#include <algorithm>

#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// The largest batch's order takes about a megabyte.
constexpr size_t kOrdersKept = 16;

}  // namespace

absl::StatusOr<Rankings::Pages> Rankings::Read(int64_t batch, int ranked_page, int failed_page) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(BringToFront(batch));
  const Order& order = orders_.front();
  Pages pages;
  KDYNO_ASSIGN_OR_RETURN(pages.ranked, ReadPage(batch, order.ranked, ranked_page));
  KDYNO_ASSIGN_OR_RETURN(pages.failed, ReadPage(batch, order.failed, failed_page));
  for (const Entry& entry : order.failed) ++pages.failures[entry.status];
  return pages;
}

absl::Status Rankings::BringToFront(int64_t batch) {
  // It is taken out meanwhile, so that one that an error leaves half read is dropped.
  Order order = {.batch = batch};
  if (const auto kept = std::ranges::find(orders_, batch, &Order::batch); kept != orders_.end()) {
    order = std::move(*kept);
    orders_.erase(kept);
  }
  const int64_t old_mark = order.mark;
  KDYNO_RETURN_IF_ERROR(
      store_.ForEachNewResult(batch, order.mark, [&](int position, const RunnerResult& result) {
        (result.status() == v1::STATUS_OK ? order.ranked : order.failed)
            .push_back({result.status(), TimeKindOf(result), result.time_s(), position});
      }));
  if (order.mark != old_mark) {
    std::ranges::sort(order.ranked);
    std::ranges::sort(order.failed);
  }
  orders_.push_front(std::move(order));
  if (orders_.size() > kOrdersKept) orders_.pop_back();
  return absl::OkStatus();
}

absl::StatusOr<Rankings::Page> Rankings::ReadPage(int64_t batch, const std::vector<Entry>& entries,
                                                  int number) {
  Page page = {.total = static_cast<int>(entries.size())};
  page.first = kPageRows * std::clamp(number, 0, std::max(page.total - 1, 0) / kPageRows);
  for (int i = page.first; i < std::min(page.first + kPageRows, page.total); ++i) {
    const Entry& entry = entries[i];
    KDYNO_ASSIGN_OR_RETURN(FutureRecord future, store_.ReadFuture({batch, entry.position}));
    KDYNO_RET_CHECK(future.result.has_value());
    const Entry& best =
        *std::ranges::lower_bound(entries, Entry{entry.status, entry.time_kind, 0, 0});
    page.rows.push_back({entry.position, std::move(future), best.time_s});
  }
  return page;
}

}  // namespace kdyno
