#ifndef KDYNO_WORKER_MEASURE_EMULATION_H_
#define KDYNO_WORKER_MEASURE_EMULATION_H_

#include <string>
#include <vector>

namespace kdyno {

// Whether this process runs in an emulator, so that its times are no device's. It finds one that
// runs a single program, as qemu-user does. Of a whole emulated machine, KDYNO_SIMULATED must tell.
bool IsEmulated();

// What qemu-user was told through the environment, as NAME=VALUE. A child gets an emulator of its
// own, which needs them to find the libraries and to be the same CPU.
std::vector<std::string> EmulatorSettings();

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_EMULATION_H_
