#ifndef KDYNO_CORE_RUNNER_DRAINED_H_
#define KDYNO_CORE_RUNNER_DRAINED_H_

namespace kdyno {

// Why a worker is paused, in its messages and in listings, if it was told to take nothing more.
inline constexpr char kDrained[] = "drained";

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_DRAINED_H_
