// To preload into a worker. Its steady clock moves only as it sleeps, and a sleep takes no real time. Its times are
// then exact on any machine, and ten minutes pass in a moment.
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { kSecond = 1000000000 };
static _Atomic long long now = kSecond;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved names
int clock_gettime(clockid_t clock, struct timespec* time) {
  if (clock != CLOCK_MONOTONIC) return (int)syscall(SYS_clock_gettime, clock, time);
  const long long reading = ++now;  // so that no two readings are the same
  *time = (struct timespec){reading / kSecond, reading % kSecond};
  return 0;
}

int nanosleep(const struct timespec* time, struct timespec* left) {
  (void)left;
  now += time->tv_sec * kSecond + time->tv_nsec;
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
