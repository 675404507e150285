// The data behind each view of the page, as its caller may see it. Only the page's own scripts read
// this JSON, so both may change together at any time.
#ifndef KDYNO_SERVER_WEB_VIEWS_H_
#define KDYNO_SERVER_WEB_VIEWS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/text.h"
#include "server/queue/queue.h"
#include "server/store/access_store.h"
#include "server/tuning/tunings.h"
#include "server/web/json.h"
#include "server/web/rankings.h"

namespace kdyno {

// Users choose the length of their names and messages, and a page holds many.
inline constexpr size_t kLongestName = 300;
inline constexpr size_t kLongestMessage = 4000;

inline std::string Clip(std::string_view text, size_t most) {
  return text.size() <= most ? std::string(text) : ToValidUtf8(text.substr(0, most)) + "...";
}

// The workers, and the queue by user.
absl::StatusOr<Json> FarmView(Queue& queue, const AccessStore& access, const Caller& caller);

absl::StatusOr<Json> BatchesView(Queue& queue, int limit, const Caller& caller);
absl::StatusOr<Json> BatchView(Queue& queue, Rankings& rankings, std::string_view id,
                               int ranked_page, int failed_page, const Caller& caller);

absl::StatusOr<Json> TuningsView(Tunings& tunings, int limit, const Caller& caller);
// With the convergence and the best schedule of one task, and a page of the tasks around it.
absl::StatusOr<Json> TuningView(Tunings& tunings, std::string_view id, int task,
                                const Caller& caller);

}  // namespace kdyno

#endif  // KDYNO_SERVER_WEB_VIEWS_H_
