// Prints a CPU sandbox's seccomp program, an instruction a line, so that tests/system/test_arm.py
// can judge that of an architecture whose Linux is not at hand.
#include <cstdio>

#include "worker/sandbox/system_call_filter.h"

int main() {
  const auto filter = kdyno::SystemCallFilter::Compile(kdyno::SandboxProfile::kCpu);
  if (!filter.ok()) {
    std::fprintf(stderr, "%s\n", filter.status().ToString().c_str());
    return 1;
  }
  for (const sock_filter& step : filter->program()) {
    std::printf("%u %u %u %u\n", step.code, step.jt, step.jf, step.k);
  }
}
