#include "nndyno/cli/terminal.h"

#include <fmt/format.h>

#include <cstdio>

#include "nndyno/core/runtime.h"
#include "nndyno/core/text.h"
#include "nndyno/os/self.h"
#include "nndyno/os/streams.h"
#include "nndyno/report/wrap.h"
#include "nndyno/store/home.h"

namespace nndyno::cli {
namespace {

using namespace std::chrono_literals;

bool bar_shown = false;
Clock::time_point last_shown = Clock::now();

bool takes_escapes(int fd) { return is_terminal(fd) && environment("TERM") != "dumb"; }

void clear_bar() {
  if (std::exchange(bar_shown, false)) std::fputs("\r\x1b[K", stderr);
}

void draw_bar(const Progress& progress) {
  constexpr std::size_t kBarWidth = 20;
  std::string line = printable(progress.activity);
  if (progress.fraction) {
    const auto filled = static_cast<std::size_t>(std::clamp(*progress.fraction, 0.0, 1.0) * kBarWidth);
    line = fmt::format("[{:<{}}] {}", std::string(filled, '='), kBarWidth, line);
  }
  const int columns = terminal_columns(kStderr).value_or(80);
  std::fputs(fmt::format("\r{:.{}}\x1b[K", line, columns - 1).c_str(), stderr);
  bar_shown = true;
}

void show(const Progress& progress) {
  static const bool terminal = takes_escapes(kStderr);
  if (Clock::now() - last_shown < (terminal ? 100ms : 3000ms)) return;
  last_shown = Clock::now();
  if (terminal) return draw_bar(progress);
  print_notice(progress.activity + (progress.fraction ? fmt::format(" ({:.0f}%)", 100 * *progress.fraction) : ""));
}

// A long command at the end stays whole, so that it can be pasted.
std::string for_terminal(const std::string& line) {
  const std::size_t open = line.ends_with('`') ? line.rfind(" `") : std::string::npos;
  if (open == std::string::npos || line.size() - open < kPageWidth / 2) return join(wrapped(line, kPageWidth), "\n");
  return join(wrapped(line.substr(0, open), kPageWidth), "\n") + "\n  " + line.substr(open + 2, line.size() - open - 3);
}

// GitHub's runner obeys a line of the log that begins with "::", and "##[" anywhere. A name could hold either.
std::string without_commands(const std::string& text) {
  std::vector<std::string> lines = split(text, '\n');
  for (std::string& line : lines) {
    const std::size_t first = std::ranges::find_if(line, [](char c) { return c > ' ' && c <= '~'; }) - line.begin();
    if (line.compare(first, 2, "::") == 0) line.replace(first, 1, "\\x3a");
    for (std::size_t at = 0; (at = line.find("##[", at)) != std::string::npos;) line.replace(at + 2, 1, "\\x5b");
  }
  return join(lines, "\n");
}

}  // namespace

Observer terminal_observer() {
  static const std::atomic<bool>& interrupted = catch_interrupts();
  return {show, print_notice, &interrupted};
}

bool shares_screen() { return lead_to_one_file(kStdout, kStderr); }

void print(const Page& page) {
  print(without_commands(to_text(page, takes_escapes(kStdout) && !environment("NO_COLOR"))));
}

void print(std::string_view text) {
  clear_bar();
  // A reader such as `head` has had all that it wants.
  if (!write_all(kStdout, std::as_bytes(std::span(text))) && errno != EPIPE) throw file_error("stdout", "write");
}

void print_notice(const std::string& text) {
  clear_bar();
  // In a log or a pipe, a message stays one line.
  const std::string line = without_commands("nndyno: " + printable(text));
  std::fputs(((is_terminal(kStderr) ? for_terminal(line) : line) + "\n").c_str(), stderr);
}

}  // namespace nndyno::cli
