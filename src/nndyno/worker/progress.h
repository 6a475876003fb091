// A request may hold many calls to the runtime, and the host's timeout is for one.
#pragma once

namespace nndyno::worker {

// Begins a request, whose progress goes to this descriptor.
void begin_request(int fd);

// Call it between calls to the runtime, off the clock, on the thread that serves the host.
void report_progress();

}  // namespace nndyno::worker
