// Stands in for libc.so.6 when a library is linked, since this machine may have none for the
// target. A kernel that calls anything else is not exported.
#define FUNCTION(name) \
  void name(void) {}

// For generated code.
FUNCTION(abort)
FUNCTION(bcmp)
FUNCTION(calloc)
FUNCTION(free)
FUNCTION(malloc)
FUNCTION(memcmp)
FUNCTION(memcpy)
FUNCTION(memmove)
FUNCTION(memset)
FUNCTION(mmap)
FUNCTION(munmap)
FUNCTION(posix_memalign)

// For parallel_for.c.
FUNCTION(clock_gettime)
FUNCTION(getpid)
FUNCTION(pthread_create)
FUNCTION(pthread_join)
FUNCTION(pthread_sigmask)
FUNCTION(sched_yield)
FUNCTION(sigdelset)
FUNCTION(sigfillset)
FUNCTION(syscall)
