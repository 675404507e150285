#ifndef KDYNO_CLIENT_CLI_SESSION_H_
#define KDYNO_CLIENT_CLI_SESSION_H_

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "client/cli/options.h"
#include "client/connection.h"
#include "core/base/status_macros.h"

namespace kdyno {

// What one command works with. It touches no folder and no coordinator until asked. Not
// thread-safe.
class Session {
 public:
  Session(Options options, std::stop_token stop)
      : options_(std::move(options)), stop_(std::move(stop)) {}

  const Options& options() const { return options_; }

  // Ctrl-C or SIGTERM.
  const std::stop_token& stop() const { return stop_; }

  absl::StatusOr<std::filesystem::path> DataFolder() const;

  // From the flag or the environment. Empty for the data folder's.
  std::string NamedCoordinator() const;

  // Never null. It lives as long as the session.
  absl::StatusOr<Connection*> Connect();

  template <typename Response, typename Request>
  absl::StatusOr<Response> Call(const Request& request) {
    KDYNO_ASSIGN_OR_RETURN(Connection* const connection, Connect());
    return connection->Call<Response>(request, stop_);
  }

 private:
  const Options options_;
  const std::stop_token stop_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_SESSION_H_
