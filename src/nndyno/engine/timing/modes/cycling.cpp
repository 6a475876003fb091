#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/fault.h"
#include "nndyno/engine/timing/modes/mode.h"
#include "nndyno/result/rounds.h"

namespace nndyno {
namespace {

// One loaded model goes through inputs of several shapes.
class CyclingTiming final : public TimingMode {
 public:
  CyclingTiming(Duration pause, const std::vector<std::string>& labels, OutputsHandler first_outputs)
      : pause_(pause), first_outputs_(std::move(first_outputs)) {
    for (const std::string& label : labels) shapes_.emplace_back().record.label = label;
  }

  void begin_process(Session& session, const protocol::Bind& bind) override {
    if (shapes_.front().rounds.empty()) try_shapes(session, bind);
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      shapes_[i].record.inputs = infos_of(bind.steps.at(i).inputs);
      shapes_[i].rounds.emplace_back();
    }
  }

  void send(Worker& worker, const protocol::Round& round, std::optional<std::int32_t> cpu) const override {
    worker.send(protocol::TimeCycling{round, round.warm_up ? Duration() : pause_, cpu});
  }

  void add(const protocol::RoundTimes& times, RoundRecord& /*record*/) override {
    if (times.shapes.size() != shapes_.size()) throw protocol::malformed();
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      const auto& [writes, runs, repeats] = times.shapes[i];
      if (writes.empty() || writes.size() != runs.size()) throw protocol::malformed();
      std::vector<Duration> totals(writes.size());
      std::ranges::transform(writes, runs, totals.begin(), std::plus());
      ShapeTally& shape = shapes_[i];
      shape.rounds.back().push_back(median_ns(totals));
      shape.totals.add(totals);
      shape.writes.add(writes);
      shape.runs.add(runs);
      shape.repeats.add(repeats);
    }
  }

  void finish(Result& result) const override {
    result.cycle.emplace();
    for (const ShapeTally& shape : shapes_) {
      ShapeRecord& record = result.cycle->emplace_back(shape.record);
      record.latency = latency_of(shape.totals, median_estimate(shape.totals, shape.rounds));
      record.write_ns = shape.writes.quantile(0.5);
      record.run_ns = shape.runs.quantile(0.5);
      record.repeat_ns = shape.repeats.quantile(0.5);
      record.change_ns = record.latency.median_ns - record.repeat_ns;
    }
  }

  Duration gap() const override { return pause_; }
  bool times_its_writes() const override { return true; }

 private:
  struct ShapeTally {
    ShapeRecord record;
    RoundMedians rounds;
    Distribution totals;
    Distribution writes;
    Distribution runs;
    Distribution repeats;
  };

  void try_shapes(Session& session, const protocol::Bind& bind) const {
    for (std::size_t step = 1; step < bind.steps.size(); ++step) {
      std::vector<Tensor> outputs;
      try {
        outputs = session.infer(bind.steps[step].inputs);
      } catch (const Error& error) {
        if (error.ends_run()) throw;
        Fault fault = fault_of(error);
        fault.message = fmt::format(
            "the loaded model did not take the change from {} to {}: {}; --sweep loads it anew for each shape",
            shapes_[step - 1].record.label, shapes_[step].record.label, fault.message);
        throw WorkerError(std::move(fault));
      }
      first_outputs_({static_cast<std::int64_t>(step), std::move(outputs)});
    }
    session.worker().call(bind);
  }

  Duration pause_;
  OutputsHandler first_outputs_;
  std::vector<ShapeTally> shapes_;
};

}  // namespace

std::unique_ptr<TimingMode> cycling_timing(Duration pause, const std::vector<std::string>& labels,
                                           OutputsHandler first_outputs) {
  return std::make_unique<CyclingTiming>(pause, labels, std::move(first_outputs));
}

}  // namespace nndyno
