#include "nndyno/runtimes/common/complaints.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "nndyno/core/text.h"
#include "nndyno/os/file.h"
#include "nndyno/os/streams.h"

namespace nndyno::runtimes {
namespace {

// No destructor, since a runtime may print while its thread ends.
thread_local struct {
  std::array<char, 4096> text;
  std::size_t size;
} heard;

void remember(std::string_view printed) {
  const std::size_t kept = std::min(printed.size(), heard.text.size());
  if (heard.size + kept > heard.text.size()) heard.size = 0;
  heard.size += printed.copy(heard.text.data() + heard.size, kept);
}

bool is_chatter(std::string_view line) {
  return std::ranges::any_of(std::array{"INFO:", "VERBOSE:", "I 0", "I0", "WARNING: Logging before", "=== Source",
                                        "third_party/", "    at ", "See instructions", "Warning: maxDynamic"},
                             [&](const char* start) { return line.starts_with(start); });
}

// Drops "ERROR: " and "[file.cc:12] ".
std::string_view message_of(std::string_view line) {
  for (const std::string_view level : {"ERROR:", "WARNING:"}) {
    if (line.starts_with(level)) line.remove_prefix(level.size());
  }
  const auto close = line.find(']');
  if (close != std::string_view::npos) {
    const auto colon = line.rfind(':', close);
    if (colon != std::string_view::npos && parse_integer(line.substr(colon + 1, close - colon - 1))) {
      line.remove_prefix(close + 1);
    }
  }
  line = trim(line);
  if (line.starts_with("└")) line.remove_prefix(std::string_view("└").size());
  if (line.ends_with('.')) line.remove_suffix(1);
  return trim(line);
}

}  // namespace

void overhear_stderr() { [[maybe_unused]] static const bool once = (tee_stderr(remember), true); }

void forget_complaints() { heard.size = 0; }

std::optional<std::string> overheard_after(std::string_view words) {
  const std::string_view text(heard.text.data(), heard.size);
  const auto at = text.find(words);
  return at == std::string_view::npos ? std::nullopt
                                      : std::optional(split(text.substr(at + words.size()), '\n').front());
}

std::string take_complaints() {
  std::vector<std::string> messages;
  for (const std::string& line : split({heard.text.data(), std::exchange(heard.size, 0)}, '\n')) {
    const std::string message(message_of(line));
    if (is_chatter(line) || message.empty() || std::ranges::count(messages, message) > 0) continue;
    messages.push_back(message);
  }
  return join(messages, "; ");
}

}  // namespace nndyno::runtimes
