// The part of <signal.h> that a kernel has on the simulator.
#ifndef KDYNO_HEXAGON_SIGNAL_H_
#define KDYNO_HEXAGON_SIGNAL_H_

#define SIGINT 2
#define SIGILL 4
#define SIGABRT 6
#define SIGFPE 8
#define SIGSEGV 11
#define SIGALRM 14
#define SIGTERM 15

#define SIG_DFL ((void (*)(int))0)
#define SIG_IGN ((void (*)(int))1)
#define SIG_ERR ((void (*)(int)) - 1)

#ifdef __cplusplus
extern "C" {
#endif

void (*signal(int number, void (*handler)(int)))(int);
int raise(int number);

#ifdef __cplusplus
}
namespace std {
using ::raise, ::signal;
}
#endif

#endif
