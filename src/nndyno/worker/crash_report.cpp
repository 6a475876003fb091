#include "nndyno/worker/crash_report.h"

#include <algorithm>

#include "nndyno/os/file.h"
#include "nndyno/protocol/frame.h"

namespace nndyno::worker {
namespace {

int report_fd = -1;
const ThreadPointer thread_activity;

// Encodes protocol::CrashReport as the codec does, but without the heap, which may be what broke.
void send_report(std::span<const CodeAddress> stack) {
  constexpr std::size_t kLongestText = 400;
  static std::array<char, 1 << 14> bytes;
  char* end = bytes.data() + sizeof(protocol::FrameHeader);
  const auto put_number = [&](std::uint64_t number) { end = std::copy_n(reinterpret_cast<char*>(&number), 8, end); };
  const auto put_text = [&](std::string_view text) {
    put_number(std::min(text.size(), kLongestText));
    end += text.copy(end, kLongestText);
  };
  const auto* const own_activity = static_cast<const Activity*>(thread_activity.get());
  put_number(own_activity != nullptr ? own_activity->iteration : runs_begun);
  put_number(own_activity != nullptr ? own_activity->thread : 0);
  put_text(own_activity != nullptr ? own_activity->phase.load() : "");
  put_number(stack.size());
  for (const auto& [module, offset] : stack) {
    put_text(module);
    put_number(offset);
  }
  const auto size = static_cast<std::size_t>(end - bytes.data());
  const protocol::FrameHeader header{.type = static_cast<std::uint32_t>(protocol::Answer::crash_report),
                                     .size = size - sizeof header};
  std::memcpy(bytes.data(), &header, sizeof header);
  std::ignore = write_all(report_fd, std::as_bytes(std::span(bytes.data(), size)));
}

}  // namespace

ActivityScope::ActivityScope(const Activity& activity) { thread_activity.set(&activity); }

ActivityScope::~ActivityScope() { thread_activity.set(nullptr); }

void send_crash_reports_to(int fd) {
  report_fd = fd;
  catch_crashes(send_report);
}

}  // namespace nndyno::worker
