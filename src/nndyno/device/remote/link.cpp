#include "nndyno/device/remote/link.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/duration.h"
#include "nndyno/device/remote/address.h"
#include "nndyno/os/streams.h"

namespace nndyno::remote {

using namespace std::chrono_literals;
namespace agent = protocol::agent;

// One of the agent's workers.
class Link::FarProcess final : public Channel {
 public:
  FarProcess(Link& link, const Settings& environment, const std::map<std::string, Path>& our_copies)
      : link_(link), id_(++link.started_), inbox_(link.inboxes_[id_]), our_copies_(our_copies) {
    link_.post(agent::Start{id_, environment});
  }

  ~FarProcess() override {
    if (!ending_) link_.post(agent::Kill{id_});
    link_.inboxes_.erase(id_);
  }

  Transfer write(ByteView bytes, Clock::time_point /*deadline*/) override {
    link_.post(agent::Tell{id_, {bytes.begin(), bytes.end()}});
    return Transfer::done;
  }

  Transfer write_frame(std::span<const ByteView> parts, Clock::time_point deadline) override {
    constexpr std::size_t kPiece = 1 << 20;
    for (ByteView rest : parts.first(parts.size() - 1)) {
      for (ByteView piece; !rest.empty(); rest = rest.subspan(piece.size())) {
        piece = rest.first(std::min(rest.size(), kPiece));
        link_.post(agent::Tell{id_, {piece.begin(), piece.end()}, true});
        link_.catch_up();
      }
    }
    return write(parts.back(), deadline);
  }

  Transfer read(std::span<std::byte> bytes, Clock::time_point deadline) override {
    deadline += 2 * link_.round_trip() + agent::Beat::kPeriod;  // the agent may hold an answer until its next beat
    while (!bytes.empty()) {
      if (unread_.empty() && ending_) return Transfer::closed;
      if (unread_.empty() && !take_output(deadline)) return Transfer::timed_out;
      const std::size_t size = std::min(bytes.size(), unread_.size());
      protocol::take(unread_, bytes.data(), size);
      bytes = bytes.subspan(size);
    }
    return Transfer::done;
  }

  void signal(Signal signal) override { link_.post(agent::SendSignal{id_, signal}); }

  // Only an agent that answers this makes a silent worker a hung one, and not a lost one.
  Ending kill(Duration grace) override {
    if (!ending_) link_.post(agent::Kill{id_, grace});
    while (!ending_) take_output(Clock::time_point::max());
    return *ending_;
  }

  std::string stderr_tail() override { return stderr_tail_; }
  std::uint64_t stderr_bytes() const override { return stderr_bytes_; }

  std::optional<Path> our_copy(const std::string& path) const override {
    const auto found = our_copies_.find(Path(path).lexically_normal());
    return found == our_copies_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  bool take_output(Clock::time_point deadline) {
    if (!link_.wait_until([&] { return !inbox_.empty(); }, deadline)) return false;
    agent::Output& output = inbox_.front();
    frame_ = std::move(output.frame);
    unread_ = frame_;
    ending_ = output.ending;
    stderr_bytes_ = output.stderr_bytes;
    if (output.stderr_tail) stderr_tail_ = std::move(*output.stderr_tail);
    inbox_.pop_front();
    return true;
  }

  Link& link_;
  std::int64_t id_;
  std::deque<agent::Output>& inbox_;
  const std::map<std::string, Path>& our_copies_;
  Bytes frame_;
  ByteView unread_;
  std::optional<Ending> ending_;
  std::string stderr_tail_;
  std::uint64_t stderr_bytes_ = 0;
};

Link::Link(std::string device, Duration timeout, const Observer& observer)
    : device_(std::move(device)),
      patience_(std::clamp<Duration>(timeout, 5s, 60s)),
      observer_(observer),
      shell_(shell_command(device_), {}, observer),
      login_(log_in(shell_, device_, patience_, observer)),
      wire_(shell_.socket(), shell_.socket()) {
  heart_ = std::thread([this] { keep_beating(); });
}

Link::~Link() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  closed_.notify_one();
  heart_.join();
  // At the end of its input the agent kills its workers and gives up the lock. Whoever comes next should find that
  // done.
  end_output(shell_.socket());
  shell_.kill(lost_ ? 0s : 2s + 2 * round_trip());
}

void Link::keep_beating() {
  const Bytes beat = protocol::frame(protocol::request_type<agent::Beat, agent::Orders>(), agent::Beat{});
  std::unique_lock lock(mutex_);
  while (!closed_.wait_for(lock, agent::Beat::kPeriod, [&] { return closing_; })) wire_.send(beat);
}

void Link::send(Bytes frame) {
  const std::scoped_lock lock(mutex_);
  if (!lost_) wire_.send(std::move(frame));
}

void Link::catch_up() {
  constexpr std::size_t kBacklog = 1 << 20;
  observer_.throw_if_interrupted();
  wait_until([&] {
    const std::scoped_lock lock(mutex_);
    return !lost_ && wire_.backlog() < kBacklog;
  });
}

std::unique_ptr<Channel> Link::start(const Settings& environment, const std::map<std::string, Path>& our_copies) {
  return std::make_unique<FarProcess>(*this, environment, our_copies);
}

protocol::Frame Link::await_reply(Clock::time_point asked) {
  observer_.throw_if_interrupted();  // or we might take the reply to a call that was given up
  wait_until([&] { return reply_.has_value(); });
  round_trip_ = std::min(round_trip_.value_or(Duration::max()), Clock::now() - asked);
  protocol::Frame reply = *std::exchange(reply_, std::nullopt);
  if (reply.header().type == static_cast<std::uint32_t>(agent::News::reply)) return reply;
  throw Error(ErrorKind::failed, device_ + ": " + protocol::decode_whole<protocol::Failure>(reply.payload()).message);
}

bool Link::wait_until(const std::function<bool()>& done, Clock::time_point deadline) {
  while (!done()) {
    observer_.throw_if_interrupted();
    if (lost_) throw Error(ErrorKind::disconnected, *lost_);
    if (Clock::now() > deadline) return false;
    exchange();
  }
  return true;
}

void Link::exchange() {
  std::vector<Awaited> watched{{shell_.stderr_pipe()}};
  std::unique_lock lock(mutex_);
  wire_.watch(watched);
  lock.unlock();
  const bool ended = shell_.has_ended();  // a child of its own may be keeping the channel open
  wait_for_any(watched, ended ? 0ms : 100ms);
  lock.lock();
  wire_.flush();
  lock.unlock();

  shell_.drain_stderr();
  while (auto frame = wire_.receive()) take(std::move(*frame));
  if (ended || wire_.closed()) {
    shell_.kill(1s);
    lose(shell_.stderr_tail().empty() ? "it was closed" : last_said(shell_.stderr_tail()));
  } else if (Clock::now() - wire_.last_heard() > patience_) {
    lose("nothing came from it for " + duration_text(patience_));
  }
}

void Link::take(protocol::Frame frame) {
  const auto news = static_cast<agent::News>(frame.header().type);
  if (!frame.header().valid() || news == agent::News::beat) return;
  if (news != agent::News::output) {
    reply_ = std::move(frame);
    return;
  }
  auto output = protocol::decode_whole<agent::Output>(frame.payload());
  busy_ = std::max(busy_, output.busy);
  if (const auto inbox = inboxes_.find(output.worker); inbox != inboxes_.end()) {
    inbox->second.push_back(std::move(output));
  }
}

void Link::lose(const std::string& cause) {
  lost_ = fmt::format("the connection to {} was lost ({}); check the link, and whether the device has restarted",
                      device_, cause);
}

}  // namespace nndyno::remote
