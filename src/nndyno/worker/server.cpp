#include "nndyno/worker/server.h"

#include "nndyno/core/version.h"
#include "nndyno/protocol/frame.h"
#include "nndyno/worker/cases.h"
#include "nndyno/worker/crew.h"
#include "nndyno/worker/last_words.h"
#include "nndyno/worker/progress.h"
#include "nndyno/worker/rounds.h"
#include "nndyno/worker/system.h"
#include "nndyno/worker/timing.h"
#include "nndyno/worker/traffic.h"

namespace nndyno::worker {
namespace {

using namespace protocol;

template <class T>
T& ready(std::optional<T>& held) {
  if (!held) throw Error(ErrorKind::failed, "the worker was sent a request out of order");
  return *held;
}

// One handle() for each request in protocol/messages.h.
class Server {
 public:
  static Done handle(const Greet& greet) {
    if (greet.version != version()) {
      throw Error(ErrorKind::failed, "the worker is of nndyno " + std::string(version()) + ", not " + greet.version);
    }
    if (!greet.cpus.empty()) pin_thread(greet.cpus);
    return {};
  }

  static Machine handle(const Probe& /*probe*/) { return probe_machine(); }

  RuntimeInfo handle(const Open& open) { return runtime_.emplace(open.adapter, open.location).info(); }

  Loaded handle(const Load& load) {
    handle(Unload{});
    load_ = load;
    Loaded loaded{.time = metered([&] { model_.emplace(ready(runtime_), load); })};
    if (runtime_->info().capabilities.fixes_shapes) loaded.inputs = model_->inputs();
    return loaded;
  }

  Compiled handle(const Compile& compile) {
    compile_ = compile;
    const Duration time = metered([&] { ready(model_).compile(compile); });
    return {time, model_->inputs(), model_->outputs()};
  }

  InForce handle(const Explain& /*explain*/) { return ready(model_).in_force(); }

  std::vector<Inference> handle(const Infer& infer) {
    LoadedModel& model = ready(model_);
    unbind();
    std::vector<Inference> inferences;
    const auto foreign_time = [&] { return infer.meter_load ? machine_busy_time() - process_cpu_time() : Duration{}; };
    const auto start = Clock::now();
    const Duration foreign_before = foreign_time();
    for (const Step& step : infer.steps) {
      check_inputs(step);
      ++runs_begun;
      if (step.reset) model.reset();
      report_progress();
      model.write_inputs(adapter::TensorViews(step.inputs));
      const Duration time = time_of([&] { model.run(); });
      inferences.push_back({time, infer.with_outputs ? model.read_outputs() : std::vector<Tensor>()});
      report_progress();
    }
    if (!inferences.empty()) {
      inferences.back().foreign_time = foreign_time() - foreign_before;
      inferences.back().wall_time = Clock::now() - start;
    }
    return inferences;
  }

  Done handle(Bind bind) {
    unbind();
    rounds_.emplace(ready(model_), std::move(bind.steps));
    return {};
  }

  Done handle(const OpenLanes& lanes) {
    Traffic& traffic = traffic_.emplace(ready(rounds_).first_inputs());
    traffic.add_lane(*model_);
    for (std::int64_t i = 1; i < lanes.count; ++i) {
      metered([&] { traffic.add_lane(another_model()); });
      report_progress();
    }
    return {};
  }

  RoundTimes handle(const Round& round) {
    if (!round.meter_memory) return time(round);
    RoundTimes times;
    metered([&] { times = time(round); });
    return times;
  }

  CopyTimes handle(const TimeCopies& copies) { return ready(rounds_).time_copies(copies.runs); }
  std::optional<DenormalTimes> handle(const TimeDenormals& request) {
    return ready(rounds_).time_denormals(request.runs);
  }

  const std::vector<Tensor>& handle(const ReadOutputs& read) { return ready(model_).read_outputs(read); }
  const std::vector<Tensor>& handle(const ReadIntermediates& /*read*/) { return ready(model_).read_intermediates(); }
  std::vector<OperatorTime> handle(const TakeProfile& /*take*/) { return ready(model_).take_profile(); }
  MemoryUse handle(const ReadMemory& /*read*/) const { return meter_.use(); }

  Done handle(const Unload& /*unload*/) {
    unbind();
    model_.reset();
    meter_ = {};
    return {};
  }

  Workload handle(Rehearse request) {
    rehearse(ready(runtime_), request.workload);
    return std::move(request.workload);
  }

  Done handle(Stress stress) {
    crew_.emplace(ready(runtime_), std::move(stress));
    return {};
  }

  Pulse handle(const TakePulse& request) { return ready(crew_).pulse(request); }

 private:
  void unbind() {
    traffic_.reset();
    rounds_.reset();
  }

  std::unique_ptr<LoadedModel> another_model() {
    if (runtime_->info().capabilities.share) return model_->share();
    auto copy = std::make_unique<LoadedModel>(*runtime_, load_);
    report_progress();
    copy->compile(compile_);
    report_progress();
    return copy;
  }

  RoundTimes time(const Round& round) { return traffic_ ? traffic_->round(round) : ready(rounds_).round(round); }

  template <class Action>
  Duration metered(Action action) {
    meter_.begin();
    const Duration time = time_of(action);
    meter_.end();
    return time;
  }

  std::optional<LoadedRuntime> runtime_;
  std::optional<LoadedModel> model_;
  Load load_;
  Compile compile_;
  std::optional<Rounds> rounds_;
  std::optional<Traffic> traffic_;
  std::optional<Crew> crew_;
  MemoryMeter meter_;
};

Bytes dispatch(Server& server, std::uint32_t type, ByteView payload) {
  Bytes answer;
  visit_request<Requests>(type, payload, [&]<class Request>(Request&& request) {
    const typename Request::Reply& reply = server.handle(std::forward<Request>(request));
    answer = frame(Answer::reply, reply);
  });
  return answer;
}

Bytes answer(Server& server, std::uint32_t type, ByteView payload) {
  try {
    return dispatch(server, type, payload);
  } catch (const ThreadError& error) {
    return frame(Answer::failure, Failure{error.kind(), error.what(), error.runtime_code(), error.position});
  } catch (const Error& error) {
    return frame(Answer::failure, Failure{error.kind(), error.what(), error.runtime_code(), {runs_begun}});
  } catch (const std::exception& error) {
    return frame(Answer::failure, Failure{ErrorKind::failed, error.what(), std::nullopt, {runs_begun}});
  }
}

}  // namespace

void serve(int in, int out) {
  static auto* const server = new Server;  // never destroyed: a driver that hangs on its way out would keep us alive
  for (FrameHeader header; read_exactly(in, std::as_writable_bytes(std::span(&header, 1))) && header.valid();) {
    Bytes payload;
    while (payload.size() < header.size) {
      if (!read_exactly(in, more_room(header, payload))) return;
    }
    begin_request(out);
    if (!write_all(out, answer(*server, header.type, payload))) return;
  }
}

}  // namespace nndyno::worker
