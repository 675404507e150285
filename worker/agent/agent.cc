#include "worker/agent/agent.h"

#include <algorithm>
#include <optional>

#include "absl/random/random.h"
#include "core/base/pause.h"
#include "core/base/version.h"
#include "worker/agent/session.h"

namespace kdyno {
namespace {

constexpr std::chrono::milliseconds kFirstBackoff(20);
constexpr std::chrono::milliseconds kLongestBackoff(1000);

v1::Hello MakeHello(const AgentOptions& options, const Device& device) {
  v1::Hello hello;
  hello.set_protocol(kWorkerProtocol);
  v1::WorkerInfo& worker = *hello.mutable_worker() = device.Describe();
  worker.set_name(options.name);
  worker.mutable_labels()->insert(options.labels.begin(), options.labels.end());
  worker.set_version(kVersion);
  hello.mutable_standing()->set_paused(options.health->Paused());
  return hello;
}

}  // namespace

void RunAgent(const AgentOptions& options, Device& device, ArtifactCache& cache,
              const std::stop_token& stop) {
  absl::BitGen random;
  std::chrono::milliseconds backoff = kFirstBackoff;
  std::optional<absl::StatusCode> reported;
  const std::stop_callback on_drain(options.drain,
                                    [&] { options.report(AgentEvent::kDraining, "draining"); });
  const auto is_over = [&] { return stop.stop_requested() || options.drain.stop_requested(); };
  while (!is_over()) {
    options.pulse(AgentState::kConnecting);
    const auto dialled = std::chrono::steady_clock::now();
    const SessionEnd end = Session(options, MakeHello(options, device), device, cache).Run(stop);
    if (is_over()) return;

    if (end.welcomed || reported != end.cause.code()) {
      options.report(AgentEvent::kDisconnected, std::string(end.cause.message()));
    }
    reported = end.cause.code();
    // A coordinator that drops every stream at once is dialled no faster than one that is down.
    if (std::chrono::steady_clock::now() - dialled > kLongestBackoff) backoff = kFirstBackoff;
    // Jitter keeps a farm from dialling a restarted coordinator in step.
    Pause(absl::Uniform(random, 50, 100) * backoff / 100, stop).IgnoreError();
    backoff = std::min(2 * backoff, kLongestBackoff);
  }
}

}  // namespace kdyno
