// Pipes, sockets and the terminal.
#pragma once

#include "nndyno/core/runtime.h"
#include "nndyno/core/tensor.h"

namespace nndyno {

inline constexpr int kStdin = 0;
inline constexpr int kStdout = 1;
inline constexpr int kStderr = 2;

void set_nonblocking(int fd);

// Neither waits. Each gives how many bytes it moved, or nothing once the other end is gone.
std::optional<std::size_t> read_available(int fd, std::span<std::byte> bytes);
std::optional<std::size_t> write_available(int fd, ByteView bytes);

// The other end reads the end of its input, and can still write.
void end_output(int socket);

struct Awaited {
  int fd = -1;
  bool to_write = false;
};

// Until any is ready, a signal comes, or the time is over.
void wait_for_any(const std::vector<Awaited>& awaited, Duration most);

struct Streams {
  int in = -1;
  int out = -1;
};

// Moves stdin and stdout to descriptors of their own. Whatever is then printed goes to stderr.
Streams take_standard_streams();

// From now on all that C's stderr is given goes through `listen` too, on the thread that prints it.
void tee_stderr(void (*listen)(std::string_view));

bool is_terminal(int fd);
std::optional<int> terminal_columns(int fd);
bool lead_to_one_file(int a, int b);

}  // namespace nndyno
