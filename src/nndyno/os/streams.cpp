#include "nndyno/os/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "nndyno/os/file.h"

namespace nndyno {

void set_nonblocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

std::optional<std::size_t> read_available(int fd, std::span<std::byte> bytes) {
  const ssize_t size = ::read(fd, bytes.data(), bytes.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  return size <= 0 ? std::nullopt : std::optional<std::size_t>(size);
}

std::optional<std::size_t> write_available(int fd, ByteView bytes) {
  ssize_t size = ::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size < 0 && errno == ENOTSOCK) size = ::write(fd, bytes.data(), bytes.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  return size < 0 ? std::nullopt : std::optional<std::size_t>(size);
}

void end_output(int socket) { ::shutdown(socket, SHUT_WR); }

void wait_for_any(const std::vector<Awaited>& awaited, Duration most) {
  std::vector<pollfd> watched(awaited.size());
  std::ranges::transform(awaited, watched.begin(), [](Awaited one) {
    return pollfd{one.fd, static_cast<short>(one.to_write ? POLLOUT : POLLIN), 0};
  });
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(most).count();
  ::poll(watched.data(), watched.size(), std::max(static_cast<int>(milliseconds), 0));
}

Streams take_standard_streams() {
  const Streams taken{::fcntl(kStdin, F_DUPFD_CLOEXEC, 3), ::fcntl(kStdout, F_DUPFD_CLOEXEC, 3)};
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), kStdin);
  ::dup2(kStderr, kStdout);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return taken;
}

void tee_stderr(void (*listen)(std::string_view)) {
  // The two C libraries differ in the type of a size.
  const auto write = [](void* cookie, const char* data, auto size) -> std::make_signed_t<decltype(size)> {
    const std::string_view text(data, size);
    reinterpret_cast<decltype(listen)>(cookie)(text);
    return write_all(kStderr, std::as_bytes(std::span(text))) ? size : 0;
  };
#ifdef __BIONIC__
  FILE* const tee = ::funopen(reinterpret_cast<void*>(listen), nullptr, write, nullptr, nullptr);
#else
  FILE* const tee = ::fopencookie(reinterpret_cast<void*>(listen), "w", {.write = write});
#endif
  if (tee == nullptr) return;
  std::setvbuf(tee, nullptr, _IONBF, 0);
  stderr = tee;
}

bool is_terminal(int fd) { return ::isatty(fd) != 0; }

std::optional<int> terminal_columns(int fd) {
  winsize size{};
  return ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? std::optional<int>(size.ws_col) : std::nullopt;
}

bool lead_to_one_file(int a, int b) {
  struct stat first{};
  struct stat second{};
  return ::fstat(a, &first) == 0 && ::fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace nndyno
