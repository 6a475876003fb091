#include "nndyno/worker/progress.h"

#include "nndyno/os/file.h"
#include "nndyno/protocol/frame.h"

namespace nndyno::worker {
namespace {

int progress_fd = -1;
Clock::time_point last_report;

}  // namespace

void begin_request(int fd) {
  progress_fd = fd;
  last_report = Clock::now();
}

void report_progress() {
  if (progress_fd < 0 || Clock::now() - last_report < protocol::kProgressPeriod) return;
  last_report = Clock::now();
  std::ignore = write_all(progress_fd, protocol::frame(protocol::Answer::progress, protocol::Done{}));
}

}  // namespace nndyno::worker
