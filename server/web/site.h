#ifndef KDYNO_SERVER_WEB_SITE_H_
#define KDYNO_SERVER_WEB_SITE_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "server/queue/queue.h"
#include "server/rpc/gate.h"
#include "server/rpc/listen_address.h"
#include "server/tuning/tunings.h"
#include "server/web/http_server.h"
#include "server/web/json.h"
#include "server/web/rankings.h"

namespace kdyno {

// What `serve --web` answers, and to whom. It changes nothing. Thread-safe.
class Site {
 public:
  // All must outlive it.
  struct Parts {
    Gate& gate;
    const AccessStore& access;
    Queue& queue;
    Tunings& tunings;
  };

  struct Options {
    Reach reach;
    // For the commands that the page suggests.
    std::string coordinator;
    bool uses_tls;
  };

  // `jobs` is a connection of its own to the queue's store.
  Site(const Parts& parts, JobStore jobs, Options options)
      : parts_(parts), options_(std::move(options)), rankings_(std::move(jobs)) {}

  HttpResponse Answer(const HttpRequest& request);

 private:
  absl::StatusOr<HttpResponse> Route(const HttpRequest& request);
  absl::StatusOr<Json> View(std::string_view name, const HttpRequest& request,
                            const Caller& caller);
  Json DescribeViewer(const Caller& caller) const;
  absl::StatusOr<Gate::Pass> Admit(const HttpRequest& request, Gate::Need need);

  const Parts parts_;
  const Options options_;
  Rankings rankings_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_WEB_SITE_H_
