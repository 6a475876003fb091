#include "nndyno/worker/program.h"

#include <cstdio>
#include <cstdlib>

#include "nndyno/core/duration.h"
#include "nndyno/os/self.h"
#include "nndyno/os/streams.h"
#include "nndyno/protocol/codec.h"
#include "nndyno/worker/agent/agent.h"
#include "nndyno/worker/crash_report.h"
#include "nndyno/worker/server.h"
#include "nndyno/worker/stress/threads.h"

namespace nndyno::worker {

int run_program(int argc, char** argv) {
  // ONNX Runtime reads this as it loads. Its own call comes too late to keep it from storing a device id and events.
  set_variable("ORT_DISABLE_TELEMETRY", "1");
  try {
    if (argc == 2) {  // a file that holds a job
      return work_solo(protocol::decode_whole<protocol::Solo>(FileBytes(argv[1]).bytes()));
    }
    if (argc == 3 && std::string_view(argv[1]) == "--agent") {
      act_as_agent(argv[0], parse_duration(argv[2]));
      return 0;
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "nndyno: %s\n", error.what());
    return error.kind() == ErrorKind::bad_input ? 2 : 3;
  }

  die_with_parent();                               // had the host died before this line, our input would be at its end
  const auto [in, out] = take_standard_streams();  // runtimes print on stdout
  send_crash_reports_to(out);
  serve(in, out);
  std::_Exit(0);
}

}  // namespace nndyno::worker
