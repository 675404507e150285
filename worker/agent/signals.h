#ifndef KDYNO_WORKER_AGENT_SIGNALS_H_
#define KDYNO_WORKER_AGENT_SIGNALS_H_

#include <stop_token>

namespace kdyno {

struct SignalTokens {
  std::stop_token drain;  // SIGUSR1.
  std::stop_token stop;   // SIGINT, SIGTERM or SIGHUP, also during a drain.
};

// Call it once, before any other thread starts, so that all of them inherit the mask.
SignalTokens CatchSignals();

}  // namespace kdyno

#endif  // KDYNO_WORKER_AGENT_SIGNALS_H_
