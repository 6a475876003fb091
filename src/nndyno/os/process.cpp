#include "nndyno/os/process.h"

#include <fcntl.h>
#include <paths.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>

#include "nndyno/core/text.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kTailBytes = 4096;

struct Keepers {
  std::mutex mutex;
  int count = 0;
  std::optional<struct sigaction> replaced;
};
Keepers keepers;

std::vector<std::string> merged_environment(Settings variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  std::vector<std::string> entries;
  for (const auto& [key, value] : variables) entries.push_back(key + "=" + value);
  return entries;
}

std::vector<char*> null_ended(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::string signal_name(int signal) {
  constexpr std::array<std::pair<int, const char*>, 9> kNames{{{SIGSEGV, "SIGSEGV"},
                                                               {SIGABRT, "SIGABRT"},
                                                               {SIGBUS, "SIGBUS"},
                                                               {SIGILL, "SIGILL"},
                                                               {SIGFPE, "SIGFPE"},
                                                               {SIGKILL, "SIGKILL"},
                                                               {SIGTERM, "SIGTERM"},
                                                               {SIGTRAP, "SIGTRAP"},
                                                               {SIGSYS, "SIGSYS"}}};
  for (const auto& [number, name] : kNames) {
    if (number == signal) return name;
  }
  return "signal " + std::to_string(signal);
}

// Android's posix_spawnp does not tell: it succeeds, and the child exits with 127.
void require_program(const std::string& name) {
  const char* const path = std::getenv("PATH");
  const bool is_path = name.find('/') != std::string::npos;
  int cause = ENOENT;
  for (const std::string& folder : split(is_path ? "" : path != nullptr ? path : _PATH_DEFPATH, ':')) {
    if (::access((Path(folder) / name).c_str(), X_OK) == 0) return;
    if (::access((Path(folder) / name).c_str(), F_OK) == 0) cause = EACCES;
  }
  if (cause == ENOENT && !is_path)
    throw Error(ErrorKind::failed, name + ": cannot start, since it is not on the PATH; install it");
  errno = cause;
  throw Error(ErrorKind::failed, file_error(name, "start").what());
}

pid_t spawn(std::vector<std::string> command, std::vector<std::string> environment, int channel, int errors) {
  require_program(command.front());
  posix_spawn_file_actions_t files{};
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, channel, STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, channel, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, command.front().c_str(), &files, &attributes, null_ended(command).data(),
                                   null_ended(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) throw Error(ErrorKind::failed, file_error(command.front(), "start").what());
  return pid;
}

}  // namespace

std::vector<std::string> redirected(std::vector<std::string> command, const Path& input, const Path& output) {
  command.insert(command.begin(), {"/bin/sh", "-c", R"(exec <"$0" >"$1"; shift; exec "$@")", input, output});
  return command;
}

Said run_briefly(const std::vector<std::string>& command, Duration patience, const Observer& observer,
                 const Settings& environment) {
  Process program(command, environment, observer);
  Said said;
  const auto deadline = Clock::now() + patience;
  for (std::byte next{}; program.read({&next, 1}, deadline) == Channel::Transfer::done;)
    said.printed += static_cast<char>(next);
  const Ending ending = program.kill(1s);
  std::tie(said.succeeded, said.signal) = std::pair(ending.exit_code == 0, ending.signal);
  said.complaints = program.stderr_tail();
  return said;
}

KeptEndings::KeptEndings() {
  const std::scoped_lock lock(keepers.mutex);
  ++keepers.count;
  struct sigaction action{};
  ::sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler != SIG_IGN && (action.sa_flags & SA_NOCLDWAIT) == 0) return;
  keepers.replaced = action;
  if (action.sa_handler == SIG_IGN) action.sa_handler = SIG_DFL;
  action.sa_flags &= ~SA_NOCLDWAIT;
  ::sigaction(SIGCHLD, &action, nullptr);
}

KeptEndings::~KeptEndings() {
  const std::scoped_lock lock(keepers.mutex);
  if (--keepers.count > 0 || !keepers.replaced) return;
  ::sigaction(SIGCHLD, &*keepers.replaced, nullptr);
  keepers.replaced.reset();
  while (::waitpid(-1, nullptr, WNOHANG) > 0) {  // the caller's own children, which it expects to vanish
  }
}

Process::Process(const std::vector<std::string>& command, const Settings& environment, const Observer& observer)
    : observer_(observer) {
  // A socket, because writing to a dead pipe would raise SIGPIPE in whoever uses this library.
  std::array sockets{-1, -1};
  std::array pipe{-1, -1};
  const bool made =
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) == 0 && ::pipe2(pipe.data(), O_CLOEXEC) == 0;
  channel_ = Descriptor(sockets[0]);
  stderr_ = Descriptor(pipe[0]);
  const Descriptor their_channel(sockets[1]);
  const Descriptor their_stderr(pipe[1]);
  if (!made) throw Error(ErrorKind::failed, file_error(command.front(), "start").what());
  ::fcntl(stderr_.get(), F_SETFL, O_NONBLOCK);
  pid_ = spawn(command, merged_environment(environment), their_channel.get(), their_stderr.get());
}

template <class Move>
Process::Transfer Process::transfer(std::size_t size, short event, Clock::time_point deadline, Move move) {
  bool ended = false;  // a child of its own may be keeping the channel open
  for (std::size_t done = 0; done < size;) {
    const ssize_t moved = move(done);
    if (moved > 0) {
      done += moved;
      continue;
    }
    if (moved == 0 || (errno != EAGAIN && errno != EINTR)) return Transfer::closed;
    observer_.throw_if_interrupted();
    if (Clock::now() > deadline) return Transfer::timed_out;
    std::array<pollfd, 2> watched{{{channel_.get(), event, 0}, {stderr_.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), ended ? 0 : 100);
    if (watched[1].revents != 0) drain_stderr();
    if (watched[0].revents != 0) continue;
    if (ended) return Transfer::closed;
    ended = has_ended();
  }
  return Transfer::done;
}

Process::Transfer Process::write(ByteView bytes, Clock::time_point deadline) {
  return transfer(bytes.size(), POLLOUT, deadline, [&](std::size_t done) {
    return ::send(channel_.get(), bytes.data() + done, bytes.size() - done, MSG_DONTWAIT | MSG_NOSIGNAL);
  });
}

Process::Transfer Process::read(std::span<std::byte> bytes, Clock::time_point deadline) {
  return transfer(bytes.size(), POLLIN, deadline, [&](std::size_t done) {
    return ::recv(channel_.get(), bytes.data() + done, bytes.size() - done, MSG_DONTWAIT);
  });
}

void Process::signal(Signal signal) {
  if (!ending_) ::kill(-pid_, signal == Signal::stop ? SIGSTOP : signal == Signal::resume ? SIGCONT : SIGTERM);
}

bool Process::has_ended() const {
  siginfo_t info{};
  return ending_ || ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

Ending Process::kill(Duration grace) {
  if (ending_) return *ending_;
  for (const auto deadline = Clock::now() + grace; Clock::now() < deadline && !has_ended();) {
    drain_stderr();
    std::this_thread::sleep_for(1ms);
  }
  ::kill(-pid_, SIGKILL);
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0) {
    if (errno != EINTR) return *(ending_ = Ending{});  // the caller's own handler of SIGCHLD took it
  }
  ending_ = WIFSIGNALED(status) ? Ending{signal_name(WTERMSIG(status)), ::strsignal(WTERMSIG(status))}
                                : Ending{.exit_code = WEXITSTATUS(status)};
  return *ending_;
}

void Process::drain_stderr() {
  std::array<char, 1 << 16> block;  // a pipe's worth
  const ssize_t size = stderr_ ? ::read(stderr_.get(), block.data(), block.size()) : -1;
  if (size == 0) stderr_ = Descriptor();
  if (size <= 0) return;
  stderr_bytes_ += size;
  tail_.append(block.data(), size);
  if (tail_.size() > kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
}

std::string Process::stderr_tail() {
  drain_stderr();
  return std::string(trim(tail_));
}

}  // namespace nndyno
