// Preloaded, it makes the system one that tells a process nothing of its memory or energy, as a sandbox may.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): glibc's own switch
#include <errno.h>
#include <linux/fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __GLIBC_PREREQ(2, 33)
struct mallinfo2 mallinfo2(void) { return (struct mallinfo2){0}; }
#else
struct mallinfo mallinfo(void) { return (struct mallinfo){0}; }
#endif

int open(const char* path, int flags, ...) {
  if (strcmp(path, "/proc/self/status") == 0 || strstr(path, "/energy_uj") != NULL) return errno = EACCES, -1;
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, 0644);
}
