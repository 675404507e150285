// Tells a kernel's author how it died on the simulator, in the words used for a CPU.
#ifndef KDYNO_WORKER_HEXAGON_FAULTS_H_
#define KDYNO_WORKER_HEXAGON_FAULTS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "core/hexagon/harness/mailbox.h"
#include "core/runner/runner.h"
#include "core/runner/tensor_spec.h"
#include "worker/hexagon/address_space.h"
#include "worker/hexagon/program.h"

namespace kdyno {

// For a mailbox that holds a fault.
RunnerResult DiagnoseFault(const HexagonMailbox& mailbox, const HexagonProgram& program,
                           const AddressSpace& addresses, std::span<const TensorSpec> tensors);

// For a simulator that ended with none there, having printed `output`.
RunnerResult DiagnoseEnd(int wait_status, const HexagonMailbox& mailbox, std::string_view output);

}  // namespace kdyno

#endif  // KDYNO_WORKER_HEXAGON_FAULTS_H_
