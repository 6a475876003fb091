#include "nndyno/cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "nndyno/core/duration.h"
#include "nndyno/store/home.h"

namespace nndyno::cli {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> interrupted = false;
bool bar_shown = false;
Clock::time_point last_shown = Clock::now();

bool is_terminal(int fd) { return ::isatty(fd) != 0 && environment("TERM") != "dumb"; }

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
  winsize size{};
  const int columns = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  std::fputs(fmt::format("\r{:.{}}\x1b[K", line, columns - 1).c_str(), stderr);
  bar_shown = true;
}

void show(const Progress& progress) {
  static const bool terminal = is_terminal(STDERR_FILENO);
  if (Clock::now() - last_shown < (terminal ? 100ms : 3000ms)) return;
  last_shown = Clock::now();
  if (terminal) return draw_bar(progress);
  print_notice(progress.activity + (progress.fraction ? fmt::format(" ({:.0f}%)", 100 * *progress.fraction) : ""));
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    ::sigaction(signal, nullptr, &before);
    if (signal != SIGHUP || before.sa_handler != SIG_IGN) ::sigaction(signal, &action, nullptr);  // nohup still works
  }
  // A closed pipe or a limit on files' size then fails one write, and no more. Workers would inherit SIG_IGN.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int) {});
}

Observer terminal_observer() { return {show, print_notice, &interrupted}; }

bool shares_screen() {
  struct stat out{};
  struct stat errors{};
  return ::fstat(STDOUT_FILENO, &out) == 0 && ::fstat(STDERR_FILENO, &errors) == 0 && out.st_dev == errors.st_dev &&
         out.st_ino == errors.st_ino;
}

void print(const Page& page) { print(to_text(page, is_terminal(STDOUT_FILENO) && !environment("NO_COLOR"))); }

void print(std::string_view text) {
  clear_bar();
  // A reader such as `head` has had all that it wants.
  if (!write_all(STDOUT_FILENO, std::as_bytes(std::span(text))) && errno != EPIPE) throw file_error("stdout", "write");
}

void print_notice(const std::string& text) {
  clear_bar();
  std::fputs(("nndyno: " + printable(text) + "\n").c_str(), stderr);
}

}  // namespace nndyno::cli
