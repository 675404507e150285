#include "worker/agent/signals.h"

#include <pthread.h>

#include <csignal>
#include <thread>

namespace kdyno {

SignalTokens CatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&signals, number);
  // Under nohup it is ignored, which blocking it would undo.
  if (struct sigaction hangup;
      sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
    sigaddset(&signals, SIGHUP);
  }
  sigset_t blocked = signals;
  sigaddset(&blocked, SIGPIPE);  // A log that nobody reads is no reason to die.
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  std::stop_source drain;
  std::stop_source stop;
  std::thread([signals, drain, stop]() mutable {
    for (int number; sigwait(&signals, &number) == 0 && number == SIGUSR1;) drain.request_stop();
    stop.request_stop();
  }).detach();
  return {.drain = drain.get_token(), .stop = stop.get_token()};
}

}  // namespace kdyno
