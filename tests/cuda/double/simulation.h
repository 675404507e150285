// The GPU behind the driver's double. Work is queued, runs only when somebody waits for it, and
// takes simulated time, which is the same on every run.
#ifndef KDYNO_TESTS_CUDA_DOUBLE_SIMULATION_H_
#define KDYNO_TESTS_CUDA_DOUBLE_SIMULATION_H_

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/cuda/double/twin_thread.h"
#include "tests/emulator/ptx.h"

namespace driver_double {

inline constexpr uint64_t kCacheBytes = 1 << 20;
inline constexpr int kMostSharedBytes = 227 << 10;

// A kernel, as the host's compiler built it, or as the emulator read it.
struct Twin {
  struct Parameter {
    size_t size;
    bool is_float;
  };

  // From the index that driver_double.py wrote.
  static std::optional<Twin> Find(const std::string& name);

  static Twin Emulating(emulator::Kernel kernel);

  std::shared_ptr<const emulator::Kernel> emulated;
  void* function = nullptr;
  TwinThread* thread = nullptr;
  std::vector<Parameter> parameters;
};

struct Stream {
  bool follows_default = true;
  double clock_ns = 0;
};

struct Event {
  bool has_time = true;
  bool recorded = false;
  int pending = 0;
  double at_ns = 0;
};

// These take a null stream for the default one.
class Simulation {
 public:
  Stream* CreateStream(bool follows_default) { return &streams_.emplace_back(follows_default); }

  void Launch(Stream* stream, const std::string& name, const Twin& twin,
              const CUlaunchConfig& config, void** parameters);
  void Record(Stream* stream, Event& event);
  void Wait(Stream* stream, const Event& event);
  void RecordAllStreams(Event& event);
  void MakeAllStreamsWait(const Event& event);

  // Runs all that is queued.
  CUresult Drain();

  // Sticky: once a kernel has faulted, every call in the process gets this.
  CUresult fault() const { return fault_; }
  void Ruin() { fault_ = CUDA_ERROR_LAUNCH_FAILED; }

 private:
  // `run` takes its start, and returns its end.
  void Queue(Stream* stream, std::function<double(double)> run);
  void Emulate(Stream* stream, const Twin& twin, const CUlaunchConfig& config, void** parameters);
  double Latest(bool only_followers) const;

  std::deque<Stream> streams_ = {Stream()};
  std::deque<std::function<void()>> queue_;
  double host_ns_ = 0;
  double floor_ns_ = 0;
  bool cache_is_cold_ = false;
  CUresult fault_ = CUDA_SUCCESS;
};

}  // namespace driver_double

#endif  // KDYNO_TESTS_CUDA_DOUBLE_SIMULATION_H_
