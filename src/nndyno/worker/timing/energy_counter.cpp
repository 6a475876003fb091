#include "nndyno/worker/timing/energy_counter.h"

#include <utility>

namespace nndyno::worker {
namespace {

EnergySensor sensor_named(const std::string& name) {
  for (EnergySensor& sensor : find_energy_sensors()) {
    if (sensor.source.name != name) continue;
    if (sensor.source.problem) throw Error(ErrorKind::failed, *sensor.source.problem);
    return std::move(sensor);
  }
  throw Error(ErrorKind::failed, "it is no longer there");
}

}  // namespace

EnergyCounter::EnergyCounter(const std::string& source) : sensor_(sensor_named(source)), last_(Clock::now()) {
  thread_ = std::thread([this] {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, sensor_.period, [&] { return quitting_; })) sample();
  });
}

EnergyCounter::~EnergyCounter() {
  {
    const std::scoped_lock lock(mutex_);
    quitting_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void EnergyCounter::sample() {
  if (failure_) return;
  const auto now = Clock::now();
  const Duration since = now - std::exchange(last_, now);
  try {
    sum_ = {sum_.joules + sensor_.joules(since), sum_.time + since};
  } catch (const Error& error) {
    failure_ = error;
  }
}

EnergyReading EnergyCounter::read() {
  const std::scoped_lock lock(mutex_);
  sample();
  // A counter that moves in steps is right only at the moment when it moves.
  const double stale = sum_.joules;
  for (const auto end = last_ + sensor_.source.lag; !failure_ && sum_.joules == stale && last_ < end; sample())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (failure_) throw Error(*failure_);
  return sum_;
}

}  // namespace nndyno::worker
