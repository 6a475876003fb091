// To preload into a worker: where Android's C library behaves otherwise than glibc.
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>

// For a program that is missing it succeeds, and the child exits with 127.
int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attrp, char* const argv[], char* const envp[]) {
  __typeof__(posix_spawnp)* const glibcs = (__typeof__(posix_spawnp)*)dlsym(RTLD_NEXT, "posix_spawnp");
  const int error = glibcs(pid, file, actions, attrp, argv, envp);
  char* const failing[] = {"/bin/sh", "-c", "exit 127", NULL};
  return error == ENOENT ? glibcs(pid, failing[0], actions, attrp, failing, envp) : error;
}

// It keeps the message for logcat, and prints nothing.
void android_set_abort_message(const char* message) { (void)message; }

// As a fatal line of Android's log ends.
void abort(void) {
  ((void (*)(const char*))dlsym(RTLD_DEFAULT, "android_set_abort_message"))("the reason for the abort");
  raise(SIGABRT);
  _Exit(1);
}
