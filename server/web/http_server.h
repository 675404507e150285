// Just as much of HTTP as the page and the metrics need. Only its source includes cpp-httplib,
// which is slow to compile.
#ifndef KDYNO_SERVER_WEB_HTTP_SERVER_H_
#define KDYNO_SERVER_WEB_HTTP_SERVER_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/rpc/certificates.h"
#include "server/rpc/listen_address.h"

namespace kdyno {

struct HttpRequest {
  // Each is empty if there is none. A header's name is in lower case.
  std::string Header(const std::string& name) const { return Find(headers, name); }
  std::string Parameter(const std::string& name) const { return Find(parameters, name); }

  std::string path;
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::string> headers;

 private:
  static std::string Find(const std::map<std::string, std::string>& map, const std::string& name) {
    const auto found = map.find(name);
    return found == map.end() ? "" : found->second;
  }
};

struct HttpResponse {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
  std::map<std::string, std::string> headers = {};
};

// Answers GET and HEAD on threads of its own, and refuses every other method.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const ListenAddress& address,
                                                           const std::optional<Identity>& tls,
                                                           Handler handler);

  // Waits for the requests that it has begun.
  virtual ~HttpServer() = default;

  virtual std::string url() const = 0;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_WEB_HTTP_SERVER_H_
