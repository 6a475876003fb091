#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "nndyno/protocol/codec.h"
#include "nndyno/worker/agent/agent.h"
#include "nndyno/worker/crew.h"
#include "nndyno/worker/last_words.h"
#include "nndyno/worker/server.h"

int main(int argc, char** argv) {
  using namespace nndyno;
  // ONNX Runtime reads this as it loads. Its own call comes too late to keep it from storing a device id and events.
  ::setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  try {
    if (argc == 2) {  // a file that holds a job
      return worker::work_solo(protocol::decode_whole<protocol::Solo>(FileBytes(argv[1]).bytes()));
    }
    if (argc == 3 && std::string_view(argv[1]) == "--agent") {
      worker::act_as_agent(argv[0], parse_duration(argv[2]));
      return 0;
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "nndyno: %s\n", error.what());
    return error.kind() == ErrorKind::bad_input ? 2 : 3;
  }

  // Holds even while we are stopped or hung. Had the host died before this line, our input would be at its end.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);

  // Runtimes print on stdout, so the protocol moves to descriptors of its own.
  const int in = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
  const int out = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  worker::leave_last_words_on(out);
  worker::serve(in, out);
  ::_exit(0);
}
