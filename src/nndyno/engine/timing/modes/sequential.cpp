#include "nndyno/engine/timing/modes/mode.h"

namespace nndyno {
namespace {

class SequentialTiming final : public TimingMode {
 public:
  SequentialTiming(Duration pause, std::optional<std::int64_t> check_every)
      : pause_(pause), check_every_(check_every) {}

  void send(Worker& worker, const protocol::Round& round, std::optional<std::int32_t> cpu) const override {
    worker.send(round.warm_up ? protocol::TimeSequential{round}
                              : protocol::TimeSequential{round, pause_, cpu, check_every_});
  }

  Duration gap() const override { return pause_; }

 private:
  Duration pause_;
  std::optional<std::int64_t> check_every_;
};

}  // namespace

std::unique_ptr<TimingMode> sequential_timing(Duration pause, std::optional<std::int64_t> check_every) {
  return std::make_unique<SequentialTiming>(pause, check_every);
}

}  // namespace nndyno
