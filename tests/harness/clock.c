// Preloaded, it changes a process's clocks as the file $KDYNO_TEST_CLOCK says: the seconds to add
// to the date, and how many times faster a thread's own time passes.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t* settings;

__attribute__((constructor)) static void MapSettings(void) {
  const int file = open(getenv("KDYNO_TEST_CLOCK"), O_RDONLY);
  settings = mmap(NULL, 2 * sizeof *settings, PROT_READ, MAP_SHARED, file, 0);
  close(file);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = syscall(SYS_clock_gettime, clock, time);
  if (settings == NULL) return result;
  if (clock == CLOCK_REALTIME) time->tv_sec += settings[0];
  if (clock == CLOCK_THREAD_CPUTIME_ID) {
    const int64_t nanoseconds = (time->tv_sec * 1000000000 + time->tv_nsec) * settings[1];
    *time = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
  }
  return result;
}

int gettimeofday(struct timeval* time, void* zone) {
  const int result = syscall(SYS_gettimeofday, time, zone);
  if (settings != NULL) time->tv_sec += settings[0];
  return result;
}
