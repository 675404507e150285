// Tunes a matmul with a mutator and a runner of one's own. The coordinator searches and compiles,
// and this process measures, as it would on a board that runs no worker.
//
//   ./dev bazel run //examples/tune_cpp:own_code
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "client/tuning.h"
#include "core/base/data_folder.h"
#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/status_macros.h"
#include "core/runner/result.h"
#include "core/schedule/schedule.h"

namespace kdyno {
namespace {

constexpr int kSide = 64;

// Halves one tile size.
absl::StatusOr<std::optional<Trace>> HalveATile(const TuneContext& context, const Trace& trace,
                                                Random& random) {
  Trace mutant = trace;
  std::vector<int64_t*> sizes;
  for (Step& step : mutant) {
    if (step.primitive != "sample_tile_sizes") continue;
    for (Operand& size : step.decision) {
      if (std::get<int64_t>(size) > 1) sizes.push_back(&std::get<int64_t>(size));
    }
  }
  if (sizes.empty()) return std::nullopt;
  *sizes[random.Below(sizes.size())] /= 2;
  // A later step may need the old size, and a trace that does not replay would end the job.
  if (!Schedule::Replay(context.workload.computation, mutant).ok()) return std::nullopt;
  return mutant;
}

using Library = std::unique_ptr<void, int (*)(void*)>;

absl::StatusOr<Library> LinkAndOpen(const std::string& object) {
  KDYNO_ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  const std::string from = folder.path() / "kernel.o", to = folder.path() / "kernel.so";
  KDYNO_RETURN_IF_ERROR(WriteFile(from, object));
  const char* const compiler = std::getenv("CC");
  const std::string command[] = {compiler ? compiler : "cc", "-shared", from, "-o", to};
  KDYNO_ASSIGN_OR_RETURN(const Completion link, RunToCompletion(command, std::chrono::minutes(1)));
  if (link.wait_status != 0) return absl::InternalError(link.output);
  Library library(dlopen(to.c_str(), RTLD_NOW), dlclose);
  if (library == nullptr) return absl::InternalError(dlerror());
  return library;
}

// Small integers, so that every order of summing gives the same product.
struct Matrices {
  Matrices() {
    Random random(1);
    std::ranges::generate(a, [&] { return static_cast<float>(random.Below(7) - 3); });
    std::ranges::generate(b, [&] { return static_cast<float>(random.Below(7) - 3); });
    for (int i = 0; i < kSide * kSide; ++i) {
      for (int k = 0; k < kSide; ++k) {
        product[i] += a[i - i % kSide + k] * b[k * kSide + i % kSide];
      }
    }
  }

  alignas(64) std::array<float, size_t{kSide} * kSide> a, b, c = {}, product = {};
};

RunnerResult CheckAndTime(void* entry) {
  const auto kernel = reinterpret_cast<void (*)(float*, float*, float*)>(entry);
  Matrices m;
  double fastest = std::numeric_limits<double>::infinity();
  for (int call = 0; call < 100; ++call) {
    const auto start = std::chrono::steady_clock::now();
    kernel(m.a.data(), m.b.data(), m.c.data());
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    fastest = std::min(fastest, time.count());
  }
  if (m.c != m.product) return FailedResult(v1::STATUS_WRONG_RESULT, "c is not a times b");
  RunnerResult result;
  result.set_status(v1::STATUS_OK);
  result.set_checked(true);
  result.set_time_s(fastest);
  return result;
}

absl::StatusOr<std::vector<RunnerResult>> MeasureHere(std::span<const RunnerInput> inputs,
                                                      const Artifacts& objects) {
  std::vector<RunnerResult> results;
  for (const RunnerInput& input : inputs) {
    KDYNO_ASSIGN_OR_RETURN(const Library library,
                           LinkAndOpen(*objects.Find(input.kernel().artifact())));
    results.push_back(CheckAndTime(dlsym(library.get(), input.kernel().entry().c_str())));
  }
  return results;
}

absl::Status Main() {
  KDYNO_ASSIGN_OR_RETURN(const auto data_folder, OpenDataFolder(""));
  KDYNO_ASSIGN_OR_RETURN(const auto connection, Connection::Open({.data_folder = data_folder}));

  v1::TuneSpec spec;
  spec.add_tasks()->mutable_workload()->set_spelling(
      absl::StrCat("matmul:m=", kSide, ",n=", kSide, ",k=", kSide));
  spec.set_trials(24);
  spec.add_mutators()->set_name("DefaultLLVM");  // With a weight of 1.
  const FollowOptions options = {
      .cancel_on_disconnect = true,
      .own = {.mutators = {{MakeMutator("HalveATile", HalveATile), 0.25}},
              .runner_name = "in-process",
              .measure = MeasureHere}};
  KDYNO_ASSIGN_OR_RETURN(const v1::Tuning job, RunTuning(*connection, spec, options));
  if (job.state() != v1::TUNING_STATE_FINISHED) return absl::AbortedError(job.message());

  const v1::TaskProgress& task = job.progress().tasks(0);
  if (!task.has_best()) return absl::NotFoundError("every candidate failed");
  std::cout << "The best of " << task.trials() << " trials runs at " << task.best().gflops()
            << " GFLOP/s\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace kdyno

int main() {
  const absl::Status status = kdyno::Main();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
