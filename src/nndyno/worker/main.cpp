#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "nndyno/worker/last_words.h"
#include "nndyno/worker/server.h"

int main() {
  // Holds even while we are stopped or hung. Had the host died before this line, our input would be at its end.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);

  // Runtimes print on stdout, so the protocol moves to descriptors of its own.
  const int in = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
  const int out = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  nndyno::worker::leave_last_words_on(out);
  nndyno::worker::serve(in, out);
  ::_exit(0);
}
