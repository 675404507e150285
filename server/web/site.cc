#include "server/web/site.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/retry_delay.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "server/web/metrics.h"
#include "server/web/page_files.h"
#include "server/web/views.h"

namespace kdyno {
namespace {

// For the lists of batches and of tuning jobs.
constexpr int kDefaultLimit = 50;
constexpr int kHighestLimit = 500;

// The page may load its own files and call its own server, and can turn no text into markup.
constexpr char kContentPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
    "'script'";

int HttpStatusOf(const absl::Status& error) {
  switch (error.code()) {
    case absl::StatusCode::kInvalidArgument:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

HttpResponse Refusal(const absl::Status& error) {
  HttpResponse response = {.status = HttpStatusOf(error),
                           .body = ToValidUtf8(error.message()) + "\n"};
  if (absl::IsUnauthenticated(error)) response.headers["WWW-Authenticate"] = "Bearer";
  if (const auto delay = RetryDelayOf(error)) {
    response.headers["Retry-After"] =
        absl::StrCat(std::chrono::ceil<std::chrono::seconds>(*delay).count());
  }
  return response;
}

std::optional<HttpResponse> FindPageFile(std::string_view path) {
  const std::string_view name = path == "/" ? "index.html" : absl::StripPrefix(path, "/");
  const auto file = std::ranges::find(PageFiles(), name, &PageFile::name);
  if (file == PageFiles().end()) return std::nullopt;
  const char* const type = name.ends_with(".js")    ? "text/javascript"
                           : name.ends_with(".css") ? "text/css"
                           : name.ends_with(".svg") ? "image/svg+xml"
                                                    : "text/html";
  return HttpResponse{.type = absl::StrCat(type, "; charset=utf-8"),
                      .body = std::string(file->text)};
}

absl::Status NoSuchPage() {
  return absl::NotFoundError("there is no such page: see /, /metrics or /healthz");
}

HttpResponse Reply(const Json& json) { return {.type = "application/json", .body = json.text()}; }

// 0 if it is not given.
absl::StatusOr<int> NumberIn(const HttpRequest& request, const std::string& name) {
  const std::string text = request.Parameter(name);
  int number = 0;
  if (text.empty() || (absl::SimpleAtoi(text, &number) && number >= 0)) return number;
  return absl::InvalidArgumentError(name + " is a whole number, from 0");
}

}  // namespace

HttpResponse Site::Answer(const HttpRequest& request) {
  absl::StatusOr<HttpResponse> routed = Route(request);
  HttpResponse response = routed.ok() ? *std::move(routed) : Refusal(routed.status());
  response.headers.insert({{"Cache-Control", "no-store"},
                           {"Content-Security-Policy", kContentPolicy},
                           {"Cross-Origin-Resource-Policy", "same-origin"},
                           {"Referrer-Policy", "no-referrer"},
                           {"X-Content-Type-Options", "nosniff"}});
  return response;
}

absl::StatusOr<HttpResponse> Site::Route(const HttpRequest& request) {
  if (request.path == "/healthz") return HttpResponse{.body = "ok\n"};
  if (request.path == "/metrics") {
    KDYNO_ASSIGN_OR_RETURN(const Gate::Pass pass, Admit(request, Gate::Need::kMonitor));
    return HttpResponse{
        .type = kMetricsType,
        .body = FormatMetrics(parts_.queue.TakeCensus(), parts_.tunings.CountUnfinished())};
  }
  if (std::optional<HttpResponse> file = FindPageFile(request.path)) return *std::move(file);
  // So that the page can ask for a token before it is refused.
  if (request.path == "/api/door") {
    return Reply(Json::Object({{"has_tokens", parts_.access.has_tokens()}}));
  }
  std::string_view name = request.path;
  if (!absl::ConsumePrefix(&name, "/api/")) return NoSuchPage();
  KDYNO_ASSIGN_OR_RETURN(const Gate::Pass pass, Admit(request, Gate::Need::kClient));
  KDYNO_ASSIGN_OR_RETURN(const Json view, View(name, request, pass.caller));
  return Reply(Json::Object({{"viewer", DescribeViewer(pass.caller)}, {"view", view}}));
}

absl::StatusOr<Json> Site::View(std::string_view name, const HttpRequest& request,
                                const Caller& caller) {
  const std::string id = request.Parameter("id");
  KDYNO_ASSIGN_OR_RETURN(int limit, NumberIn(request, "limit"));
  limit = limit == 0 ? kDefaultLimit : std::min(limit, kHighestLimit);
  if (name == "farm") return FarmView(parts_.queue, parts_.access, caller);
  if (name == "batches") return BatchesView(parts_.queue, limit, caller);
  if (name == "tunings") return TuningsView(parts_.tunings, limit, caller);
  if (name == "batch") {
    KDYNO_ASSIGN_OR_RETURN(const int ranked, NumberIn(request, "ranked"));
    KDYNO_ASSIGN_OR_RETURN(const int failed, NumberIn(request, "failed"));
    return BatchView(parts_.queue, rankings_, id, ranked, failed, caller);
  }
  if (name == "tuning") {
    KDYNO_ASSIGN_OR_RETURN(const int task, NumberIn(request, "task"));
    return TuningView(parts_.tunings, id, task, caller);
  }
  return NoSuchPage();
}

Json Site::DescribeViewer(const Caller& caller) const {
  return Json::Object({{"user", caller.user},
                       {"is_admin", caller.is_admin},
                       {"has_tokens", parts_.access.has_tokens()},
                       {"uses_tls", options_.uses_tls},
                       {"coordinator", options_.coordinator},
                       {"version", std::string_view(kVersion)}});
}

absl::StatusOr<Gate::Pass> Site::Admit(const HttpRequest& request, Gate::Need need) {
  // Browsers say who made a request. "none" is the person at the address bar.
  if (const std::string from = request.Header("sec-fetch-site");
      !from.empty() && from != "same-origin" && from != "none") {
    return absl::PermissionDeniedError("another site may not ask for this");
  }
  // Loopback is all that guards such a farm, and any site can point its own name there.
  if (options_.reach == Reach::kLoopback && !parts_.access.has_tokens() &&
      !NamesLoopback(request.Header("host"))) {
    return absl::PermissionDeniedError(
        "a farm with no tokens answers only as localhost or a loopback address: use one of those, "
        "or run `kdyno init`");
  }
  const Gate::Visitor visitor = {.is_local = false,
                                 .secret = BearerSecret(request.Header("authorization"))};
  absl::StatusOr<Gate::Pass> pass = parts_.gate.Admit(visitor, need);
  // The gate's own remedy is for kdyno's clients.
  if (absl::IsUnauthenticated(pass.status()) && visitor.secret.empty()) {
    return absl::UnauthenticatedError(
        "a token is needed: send it as `Authorization: Bearer TOKEN`");
  }
  return pass;
}

}  // namespace kdyno
