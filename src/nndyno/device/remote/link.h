#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "nndyno/device/remote/login.h"
#include "nndyno/protocol/agent.h"
#include "nndyno/protocol/wire.h"

namespace nndyno::remote {

// The one connection to a device's agent, which all its workers share. Once it is lost, every wait throws.
class Link {
 public:
  // `timeout` bounds how long either end bears the other's silence.
  Link(std::string device, Duration timeout, const Observer& observer);
  Link(const Link&) = delete;
  ~Link();

  const std::string& device() const { return device_; }
  const Login& login() const { return login_; }
  Duration round_trip() const { return round_trip_.value_or(Duration::zero()); }

  // How long the device's workers have worked, without the time that messages were on their way.
  Duration busy() const { return busy_; }

  // Never waits or throws.
  template <class Order>
  void post(const Order& order) {
    send(protocol::frame(protocol::request_type<Order, protocol::agent::Orders>(), order));
  }

  template <class Order>
  typename Order::Reply call(const Order& order) {
    const auto start = Clock::now();
    post(order);
    return protocol::decode_whole<typename Order::Reply>(await_reply(start).payload());
  }

  // Waits until most of what was posted has left.
  void catch_up();

  // Starts a worker. `our_copies` has our file for each of the device's that we sent. Both must outlive the channel.
  std::unique_ptr<Channel> start(const Settings& environment, const std::map<std::string, Path>& our_copies);

 private:
  class FarProcess;

  void send(Bytes frame);
  protocol::Frame await_reply(Clock::time_point asked);
  bool wait_until(const std::function<bool()>& done, Clock::time_point deadline = Clock::time_point::max());
  void exchange();
  void take(protocol::Frame frame);
  void lose(const std::string& cause);
  void keep_beating();

  std::string device_;
  Duration patience_;
  const Observer& observer_;
  Process shell_;
  Login login_;

  std::mutex mutex_;  // over the wire's sending half, and `closing_`
  protocol::Wire wire_;
  std::condition_variable closed_;
  bool closing_ = false;
  std::thread heart_;  // beats while the host is busy with something else

  std::optional<protocol::Frame> reply_;
  std::map<std::int64_t, std::deque<protocol::agent::Output>> inboxes_;
  std::int64_t started_ = 0;
  std::optional<Duration> round_trip_;
  Duration busy_{};
  std::optional<std::string> lost_;
};

}  // namespace nndyno::remote
