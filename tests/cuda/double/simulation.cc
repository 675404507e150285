#include "tests/cuda/double/simulation.h"

#include <dlfcn.h>
#include <setjmp.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "tests/emulator/emulator.h"

namespace driver_double {
namespace {

// driver_double.py repeats those that tests rely on.
constexpr double kHostCallNs = 5000;
constexpr double kKernelNs = 1000;
constexpr double kEmulatedKernelNs = 1e8;  // So long that few calls make a measurement.
constexpr double kEventNs = 3000;
constexpr double kColdCacheNs = 7000;
constexpr size_t kQueueDepth = 1024;

// Twins trap on a misaligned access.
constexpr std::array<std::pair<int, CUresult>, 3> kFaults = {
    {{SIGSEGV, CUDA_ERROR_ILLEGAL_ADDRESS},
     {SIGILL, CUDA_ERROR_MISALIGNED_ADDRESS},
     {SIGTRAP, CUDA_ERROR_LAUNCH_FAILED}}};

sigjmp_buf on_fault;

CUresult CatchFaults(const std::function<void()>& run) {
  std::array<struct sigaction, kFaults.size()> before;
  struct sigaction action = {};
  action.sa_handler = [](int signal) { siglongjmp(on_fault, signal); };
  for (size_t i = 0; i < kFaults.size(); ++i) sigaction(kFaults[i].first, &action, &before[i]);
  const int signal = sigsetjmp(on_fault, 1);
  if (signal == 0) run();
  CUresult result = CUDA_SUCCESS;
  for (size_t i = 0; i < kFaults.size(); ++i) {
    sigaction(kFaults[i].first, &before[i], nullptr);
    if (signal == kFaults[i].first) result = kFaults[i].second;
  }
  return result;
}

// Integers and floats fill their own registers, so one signature fits every twin.
struct Arguments {
  std::array<uint64_t, 6> words = {};
  std::array<double, 4> floats = {};
};

template <typename Function>
void ForEachIndex(TwinThread::Index size, TwinThread::Index& index, Function function) {
  for (index.z = 0; index.z < size.z; ++index.z) {
    for (index.y = 0; index.y < size.y; ++index.y) {
      for (index.x = 0; index.x < size.x; ++index.x) function();
    }
  }
}

// Returns the longest that a thread slept.
double RunGrid(const Twin& twin, const CUlaunchConfig& config, const Arguments& arguments) {
  // It keeps what the last kernel left there.
  alignas(16) static std::array<char, kMostSharedBytes> shared;
  TwinThread& now = *twin.thread;
  now = {.block_size = {config.blockDimX, config.blockDimY, config.blockDimZ},
         .grid_size = {config.gridDimX, config.gridDimY, config.gridDimZ},
         .dynamic_shared = shared.data()};
  using Function = void (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, double,
                            double, double, double);
  const auto& w = arguments.words;
  const auto& f = arguments.floats;
  double longest = 0;
  ForEachIndex(now.grid_size, now.block, [&] {
    ForEachIndex(now.block_size, now.thread, [&] {
      reinterpret_cast<Function>(twin.function)(w[0], w[1], w[2], w[3], w[4], w[5], f[0], f[1],
                                                f[2], f[3]);
      longest = std::max(longest, std::exchange(now.slept_ns, 0));
    });
  });
  return longest;
}

}  // namespace

std::optional<Twin> Twin::Find(const std::string& name) {
  const std::string folder = std::getenv("CUDA_DOUBLE_FOLDER");
  std::ifstream index(folder + "/twins.txt");
  for (std::string line; std::getline(index, line);) {
    std::istringstream fields(line);
    std::string library, symbol, plain_name;
    fields >> library >> symbol >> plain_name;
    if (name != symbol && name != plain_name) continue;
    void* handle = dlopen((folder + "/").append(library).c_str(), RTLD_NOW);
    if (handle == nullptr) return std::nullopt;
    Twin twin = {.function = dlsym(handle, symbol.c_str()),
                 .thread = static_cast<TwinThread*>(dlsym(handle, "twin_thread"))};
    for (std::string type; fields >> type;)
      twin.parameters.push_back({std::stoul(type.substr(1)), type[0] == 'f'});
    return twin;
  }
  return std::nullopt;
}

Twin Twin::Emulating(emulator::Kernel kernel) {
  const std::vector<Parameter> pointers(kernel.parameters, {sizeof(CUdeviceptr), false});
  return {.emulated = std::make_shared<emulator::Kernel>(std::move(kernel)),
          .parameters = pointers};
}

void Simulation::Emulate(Stream* stream, const Twin& twin, const CUlaunchConfig& config,
                         void** parameters) {
  // Pages guard the double's memory.
  emulator::Launch launch = {
      config.gridDimX, config.blockDimX, config.sharedMemBytes, {}, {{0, ~0ul}}};
  for (size_t i = 0; i < twin.parameters.size(); ++i) {
    launch.arguments.push_back(*static_cast<CUdeviceptr*>(parameters[i]));
  }
  Queue(stream, [=, this](double start) {
    try {
      fault_ = CatchFaults([&] { emulator::Run(*twin.emulated, launch); });
    } catch (const emulator::Fault& fault) {
      std::fprintf(stderr, "driver double: %s\n", fault.what());
      fault_ = CUDA_ERROR_LAUNCH_FAILED;
    }
    return start + kEmulatedKernelNs;
  });
}

void Simulation::Launch(Stream* stream, const std::string& name, const Twin& twin,
                        const CUlaunchConfig& config, void** parameters) {
  if (twin.emulated) return Emulate(stream, twin, config, parameters);
  Arguments arguments;
  for (size_t words = 0, floats = 0; const Twin::Parameter& parameter : twin.parameters) {
    void* slot = parameter.is_float ? static_cast<void*>(&arguments.floats.at(floats++))
                                    : &arguments.words.at(words++);
    std::memcpy(slot, *parameters++, parameter.size);
  }
  // The rig's own kernels take any grid. A few threads show that, and keep the tests fast.
  CUlaunchConfig grid = config;
  if (name.starts_with("Kdyno")) grid.gridDimX = 1, grid.blockDimX = std::min(grid.blockDimX, 2U);
  Queue(stream, [=, this](double start) {
    double slept_ns = 0;
    fault_ = CatchFaults([&] { slept_ns = RunGrid(twin, grid, arguments); });
    if (name == "KdynoHold") return std::max(start, host_ns_);
    if (name == "KdynoSoil") return start + kKernelNs;  // Shared memory bypasses the cache.
    const bool is_flush = name == "KdynoRead" && 8 * arguments.words[1] >= 2 * kCacheBytes;
    if (std::exchange(cache_is_cold_, is_flush)) slept_ns += kColdCacheNs;
    return start + kKernelNs + slept_ns;
  });
}

void Simulation::Record(Stream* stream, Event& event) {
  event.recorded = true;
  ++event.pending;
  Queue(stream, [&](double start) {
    --event.pending;
    event.at_ns = start;
    return start + kEventNs;
  });
}

void Simulation::Wait(Stream* stream, const Event& event) {
  Queue(stream, [&](double start) { return std::max(start, event.at_ns); });
}

void Simulation::RecordAllStreams(Event& event) {
  queue_.emplace_back([&] { event.at_ns = Latest(false); });
}

void Simulation::MakeAllStreamsWait(const Event& event) {
  queue_.emplace_back([&] { floor_ns_ = std::max(floor_ns_, event.at_ns + kEventNs); });
}

void Simulation::Queue(Stream* stream, std::function<double(double)> run) {
  if (queue_.size() >= kQueueDepth) Drain();
  host_ns_ += kHostCallNs;
  queue_.emplace_back([this, stream, run = std::move(run), queued_ns = host_ns_] {
    Stream& own = stream != nullptr ? *stream : streams_[0];
    const double others = stream == nullptr     ? Latest(true)
                          : own.follows_default ? streams_[0].clock_ns
                                                : 0;
    own.clock_ns = run(std::max({queued_ns, floor_ns_, own.clock_ns, others}));
  });
}

double Simulation::Latest(bool only_followers) const {
  double latest = 0;
  for (const Stream& stream : streams_) {
    if (stream.follows_default || !only_followers) latest = std::max(latest, stream.clock_ns);
  }
  return latest;
}

CUresult Simulation::Drain() {
  for (; !queue_.empty(); queue_.pop_front()) {
    if (fault_ == CUDA_SUCCESS) queue_.front()();
  }
  host_ns_ = std::max(host_ns_, Latest(false));
  return fault_;
}

}  // namespace driver_double
