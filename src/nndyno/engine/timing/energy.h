// Energy around the turns of any RoundSource. docs/energy.md gives the method.
#pragma once

#include "nndyno/device/device.h"
#include "nndyno/engine/timing/scheduler.h"
#include "nndyno/result/document.h"

namespace nndyno {

class EnergyMeter final : public TurnMeter {
 public:
  // Waits that long, and then reads.
  using Read = std::function<EnergyReading(Duration)>;

  EnergyMeter(EnergySource source, Read read) : source_(std::move(source)), read_(std::move(read)) {}

  Duration least_turn() const override { return source_.least_turn; }
  void begin_turns() override;
  void end_turn(const RoundSource& source, std::int64_t launch, std::int64_t runs, Duration time) override;
  bool failed() const override { return failure_.has_value(); }

  // In joules for each run that take() counted.
  std::optional<Estimate> figure(const RoundSource& source) const override;
  std::optional<Estimate> ratio(const RoundSource& baseline, const RoundSource& other) const override;

  // Writes a source's energy into its result, which has its processes by now, or fails the result with the cause.
  void finish(const RoundSource& source, Result& result, const TimingOptions& options) const;
  // Adds the verdict, once both results are finished.
  void compare(const RoundSource& baseline, const Result& baselines, const RoundSource& other, Result& result,
               double margin) const;

 private:
  struct Spent {
    double joules = 0;  // net of idle; 0 if there was no rise
    double idle_watts = 0;
    std::int64_t runs = 0;
    Duration time{};

    double per_run() const { return joules / static_cast<double>(runs); }
    double watts() const { return joules / std::chrono::duration<double>(time).count(); }
  };
  using ByLaunch = std::map<std::int64_t, Spent>;

  std::optional<EnergyReading> advance(Duration wait);
  const ByLaunch& spent_by(const RoundSource& source) const;
  std::optional<Estimate> mean_of(const RoundSource& source, double (Spent::*value)() const) const;
  std::optional<std::string> objection(const RoundSource& source, const TimingOptions& options) const;

  EnergySource source_;
  Read read_;
  EnergyReading last_;
  double idle_watts_ = 0;
  std::optional<Error> failure_;
  std::map<const RoundSource*, ByLaunch> spent_;
};

// The one that is named, or else the first that covers all these accelerators. Throws bad_input if it cannot be used.
EnergySource choose_energy_source(const std::vector<EnergySource>& sources, const std::optional<std::string>& name,
                                  const std::vector<std::string>& accelerators, const std::string& device);

// Its readings come from a worker of its own, which goes on while those of the models are stopped.
EnergyMeter open_energy_meter(Device& device, const TimingOptions& options,
                              const std::vector<std::string>& accelerators);

}  // namespace nndyno
