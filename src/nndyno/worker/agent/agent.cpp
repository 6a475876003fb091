#include "nndyno/worker/agent/agent.h"

#include <cstdlib>
#include <variant>

#include "nndyno/core/text.h"
#include "nndyno/os/process.h"
#include "nndyno/os/self.h"
#include "nndyno/os/streams.h"
#include "nndyno/protocol/wire.h"
#include "nndyno/worker/agent/file_store.h"

namespace nndyno::worker {
namespace {

namespace order = protocol::agent;
using order::News;

// As the device's shell started us.
std::vector<std::string> worker_command(const Path& program) {
  const char* launcher = std::getenv("NNDYNO_LAUNCHER");
  std::vector<std::string> command = split(launcher != nullptr ? launcher : "", ' ');
  std::erase(command, "");
  command.push_back(program);
  return command;
}

struct Child {
  Child(const std::vector<std::string>& command, const Settings& environment, const Observer& observer)
      : process(command, environment, observer), wire(process.socket(), process.socket()) {}

  Process process;
  protocol::Wire wire;
  std::uint64_t reported_bytes = 0;
};

class Agent {
 public:
  explicit Agent(const Path& program) : command_(worker_command(program)), files_(program) {}

  void run(Duration patience, const std::atomic<bool>& told_to_leave) {
    while (!told_to_leave && !host_.closed()) {
      speak();
      wait();
      const auto frame = host_.receive();
      if (frame && frame->header().valid()) obey(*frame);
      if (!frame && Clock::now() - host_.last_heard() > patience) return;
      for (auto next = children_.begin(); next != children_.end();) tend(next++->first);
      advance();
    }
  }

 private:
  void wait() {
    std::vector<Awaited> watched;
    host_.watch(watched);
    for (const auto& [id, child] : children_) {
      child.wire.watch(watched);
      watched.push_back({child.process.stderr_pipe()});
    }
    wait_for_any(watched, next_beat_ - Clock::now());
  }

  // Answers are held while there is more to time: sending them would wake sshd, which takes a core from the model.
  void speak() {
    const bool beat = Clock::now() >= next_beat_;
    if (beat) {
      held_.push_back(protocol::frame(News::beat, order::Beat{}));
      next_beat_ = Clock::now() + order::Beat::kPeriod;
    }
    if (std::exchange(urgent_, false) || beat || !working_) {
      for (Bytes& frame : std::exchange(held_, {})) host_.send(std::move(frame));
    }
    host_.flush();
  }

  void obey(const protocol::Frame& frame) {
    protocol::visit_request<order::Orders>(frame.header().type, frame.payload(), [&]<class Order>(Order&& given) {
      if constexpr (requires { typename Order::Reply; }) {
        host_.send(reply_to(given));
      } else if constexpr (requires { files_.handle(given); }) {
        files_.handle(given);
      } else {
        handle(std::forward<Order>(given));
      }
    });
  }

  template <class Order>
  Bytes reply_to(const Order& given) {
    try {
      return protocol::frame(News::reply, files_.handle(given));
    } catch (const std::exception& error) {
      return protocol::frame(News::failure, protocol::Failure{.message = error.what()});
    }
  }

  static void handle(order::Beat /*beat*/) {}

  void handle(const order::Start& start) {
    try {
      children_.try_emplace(start.worker, command_, start.environment, unobserved_);
    } catch (const Error& error) {
      constexpr int kCannotStart = 127;
      host_.send(protocol::frame(News::output, order::Output{.worker = start.worker,
                                                             .ending = Ending{.exit_code = kCannotStart},
                                                             .stderr_tail = error.what()}));
    }
  }

  void handle(order::Tell tell) { waiting_.emplace_back(std::move(tell)); }

  void handle(order::SendSignal signal) {
    if (signal.signal != Signal::terminate) {
      waiting_.emplace_back(signal);
    } else {
      deliver(signal);
    }
  }

  void handle(order::Kill kill) {
    if (!children_.contains(kill.worker)) return;
    const Ending ending = children_.at(kill.worker).process.kill(kill.grace);
    end_work_of(kill.worker);
    report({.worker = kill.worker, .ending = ending});
    children_.erase(kill.worker);
    urgent_ = true;
  }

  void advance() {
    for (; !working_ && !waiting_.empty(); waiting_.pop_front()) {
      std::visit([this](auto& next) { this->deliver(next); }, waiting_.front());
    }
  }

  void deliver(const order::SendSignal& signal) {
    if (children_.contains(signal.worker)) children_.at(signal.worker).process.signal(signal.signal);
  }

  void deliver(order::Tell& tell) {
    if (!children_.contains(tell.worker)) return;
    if (!tell.unfinished) working_ = tell.worker;
    working_since_ = Clock::now();
    children_.at(tell.worker).wire.send(std::move(tell.frame));
  }

  void end_work_of(std::int64_t id) {
    if (working_ != id) return;
    working_.reset();
    busy_ += Clock::now() - working_since_;
  }

  void tend(std::int64_t id) {
    Child& child = children_.at(id);
    const bool ended = child.process.has_ended();  // a child of its own may be keeping the channel open
    child.wire.flush();
    child.process.drain_stderr();
    while (auto frame = child.wire.receive()) {
      // A crash report answers nothing: the SIGSTOP that is next in line would cut them short.
      const auto answer = static_cast<protocol::Answer>(frame->header().type);
      const bool dying = answer == protocol::Answer::crash_report;
      if (!dying && answer != protocol::Answer::progress) end_work_of(id);
      urgent_ |= dying;
      report({.worker = id, .frame = std::move(frame->bytes)});
    }
    if (ended || child.wire.closed()) handle(order::Kill{id, std::chrono::seconds(2)});
  }

  void report(order::Output output) {
    Child& child = children_.at(output.worker);
    std::string tail = child.process.stderr_tail();
    output.stderr_bytes = child.process.stderr_bytes();
    if (std::exchange(child.reported_bytes, output.stderr_bytes) != output.stderr_bytes) {
      output.stderr_tail = std::move(tail);
    }
    output.busy = busy_;
    held_.push_back(protocol::frame(News::output, output));
  }

  const std::vector<std::string> command_;
  const Observer unobserved_{};
  FileStore files_;  // before the children, so that they are dead when the lock ends
  protocol::Wire host_{kStdin, kStdout};
  std::map<std::int64_t, Child> children_;

  std::deque<std::variant<order::Tell, order::SendSignal>> waiting_;
  std::optional<std::int64_t> working_;  // the worker that has a request in hand
  Clock::time_point working_since_;
  Duration busy_{};

  std::vector<Bytes> held_;
  bool urgent_ = false;
  Clock::time_point next_beat_ = Clock::now();
};

}  // namespace

void act_as_agent(const Path& program, Duration patience) {
  const std::atomic<bool>& told_to_leave = catch_hangups();
  Agent(program).run(patience, told_to_leave);
}

}  // namespace nndyno::worker
