#include "nndyno/worker/server.h"

#include <cmath>
#include <functional>

#include "nndyno/core/runtime.h"
#include "nndyno/os/device_memory.h"
#include "nndyno/os/machine.h"
#include "nndyno/os/page_cache.h"
#include "nndyno/protocol/frame.h"
#include "nndyno/worker/crash_report.h"
#include "nndyno/worker/language/encoder_decoder.h"
#include "nndyno/worker/language/generator.h"
#include "nndyno/worker/progress.h"
#include "nndyno/worker/stress/cases.h"
#include "nndyno/worker/stress/threads.h"
#include "nndyno/worker/timing/cycling.h"
#include "nndyno/worker/timing/energy_counter.h"
#include "nndyno/worker/timing/loop.h"
#include "nndyno/worker/timing/request_threads.h"
#include "nndyno/worker/timing/sequential.h"
#include "nndyno/worker/timing/yardstick.h"

namespace nndyno::worker {
namespace {

using namespace protocol;

Error out_of_order() { return {ErrorKind::failed, "the worker was sent a request out of order"}; }

auto& ready(auto& held) {
  if (!held) throw out_of_order();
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

  RuntimeInfo handle(const Open& open) {
    stress_threads_.reset();
    if (model_) handle(Unload{});
    return runtime_.emplace(open.adapter, open.location).info();
  }

  Loaded handle(const Load& load) {
    handle(Unload{});
    load_ = load;
    Loaded loaded{.time = metered([&] { model_ = load_model(ready(runtime_), load); })};
    if (runtime_->info().capabilities.fixes_shapes) loaded.inputs = model_->inputs();
    return loaded;
  }

  Compiled handle(const Compile& compile) {
    compile_ = compile;
    const Duration time = metered([&] { ready(model_).compile(compile); });
    return {time, model_->inputs(), model_->outputs()};
  }

  InForce handle(const Explain& /*explain*/) { return ready(model_).in_force(); }

  const std::vector<Inference>& handle(const Infer& infer) {
    LoadedModel& model = ready(model_);
    unbind();
    inferences.resize(infer.steps.size());
    const auto foreign_time = [&] { return infer.meter_load ? machine_busy_time() - process_cpu_time() : Duration{}; };
    const auto start = Clock::now();
    const Duration foreign_before = foreign_time();
    for (auto inference = inferences.begin(); const Step& step : infer.steps) {
      check_inputs(step);
      ++runs_begun;
      if (step.reset) model.reset();
      report_progress();
      model.write_inputs(adapter::TensorViews(step.inputs), step.carried());
      const Duration time = time_of([&] { model.run(); });
      *inference = {time,
                    infer.with_outputs ? model.take_outputs(std::move(inference->outputs)) : std::vector<Tensor>()};
      ++inference;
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
    sequential_.emplace(steps_.emplace(ready(model_), std::move(bind.steps)));
    return {};
  }

  RoundTimes handle(const TimeSequential& request) {
    if (request.check_every.value_or(1) < 1) throw bad_input("check_every must be 1 or more");
    return on_this_thread(request, [&] { return ready(sequential_).time(request); });
  }

  RoundTimes handle(const TimeCycling& request) {
    return on_this_thread(request, [&] { return CyclingTimer(ready(steps_)).time(request); });
  }

  Done handle(const StartRequestThreads& request) {
    RequestThreads& threads = request_threads_.emplace(ready(steps_), request.first_step);
    threads.add(*model_);
    for (std::int64_t i = 1; i < request.count; ++i) {
      metered([&] { threads.add(another_model()); });
      report_progress();
    }
    return {};
  }

  RoundTimes handle(const TimeConcurrent& request) {
    return on_threads(request.round, std::make_unique<BackToBack>(request.round));
  }

  RoundTimes handle(const TimeAtRate& request) {
    if (std::isnan(request.rate) || request.rate < 1e-6 || request.rate > 1e9)
      throw bad_input("the rate is beyond what can be timed");
    return on_threads(request.round, std::make_unique<FixedRate>(request));
  }

  RoundTimes handle(const NextPart& /*request*/) { return ready(request_threads_).next_part(); }

  CopyTimes handle(const TimeCopies& copies) {
    if (copies.runs == 0 && !ready(steps_).current()) throw out_of_order();
    return ready(steps_).time_copies(copies.runs);
  }

  std::optional<DenormalTimes> handle(const TimeDenormals& request) {
    return ready(steps_).time_denormals(request.runs);
  }

  const std::vector<Tensor>& handle(const ReadOutputs& read) { return ready(model_).read_outputs(read); }
  const std::vector<Tensor>& handle(const ReadIntermediates& /*read*/) { return ready(model_).read_intermediates(); }
  std::vector<OperatorTime> handle(const TakeProfile& /*take*/) { return ready(model_).take_profile(); }

  MemoryUse handle(const ReadMemory& /*read*/) const {
    MemoryUse use = meter_.use();
    use.device_bytes = read_device_memory();
    return use;
  }

  static std::vector<EnergySource> handle(const ListEnergySources& /*list*/) {
    std::vector<EnergySource> sources;
    for (const EnergySensor& sensor : find_energy_sensors()) sources.push_back(sensor.source);
    return sources;
  }

  EnergyReading handle(const ReadEnergy& read) {
    if (!energy_) energy_.emplace(read.source);
    std::this_thread::sleep_for(read.wait);
    return energy_->read();
  }

  static double handle(const Evict& evict) { return evict_files(evict.paths); }

  Done handle(const Unload& /*unload*/) {
    unbind();
    model_.reset();
    meter_ = {};
    return {};
  }

  DecoderStarted handle(StartDecoder request) {
    unbind();
    const Duration time =
        metered([&] { decoding_.emplace(ready(model_), std::move(request.decoder), report_progress); });
    generator_.emplace(*decoding_);
    return {time, decoding_->in_place(), decoding_->can_cut()};
  }

  const Tensor& handle(const ReadLogits& read) {
    ++runs_begun;
    if (read.restart) ready(decoding_).rewind(0);
    return ready(decoding_).feed(read.tokens, std::ssize(read.tokens));
  }

  Done handle(const BeginGeneration& request) {
    const auto begin = [&] { ready(generator_).begin(request); };
    request.warm_up ? void(metered(begin)) : begin();
    return {};
  }

  RoundTimes handle(const TimeTokens& request) {
    return on_this_thread(request, [&] { return ready(generator_).time(request.round.most_runs); });
  }

  const std::vector<std::int64_t>& handle(const ReadTokens& /*read*/) { return ready(generator_).tokens(); }

  StressJob handle(QuietRun request) {
    unbind();
    run_quietly(ready(runtime_), request.workload, std::move(model_));
    return std::move(request.workload);
  }

  Done handle(Stress stress) {
    check_cases(stress.workload);
    stress_threads_.emplace(ready(runtime_), std::move(stress));
    return {};
  }

  StressStatus handle(const ReadStatus& request) { return ready(stress_threads_).status(request); }

  // Kept from one Infer to the next, since fresh pages cost more than copying into them does.
  std::vector<Inference> inferences;

 private:
  void unbind() {
    request_threads_.reset();
    sequential_.reset();
    steps_.reset();
    generator_.reset();
    decoding_.reset();
  }

  std::unique_ptr<LoadedModel> another_model() {
    if (runtime_->info().capabilities.share && !load_.decoder) return model_->share();
    auto copy = load_model(*runtime_, load_);
    report_progress();
    copy->compile(compile_);
    report_progress();
    return copy;
  }

  RoundTimes timed(const Round& round, const std::function<RoundTimes()>& time) {
    if (!round.warm_up) return time();
    RoundTimes times;
    metered([&] { times = time(); });
    return times;
  }

  template <class Request>
  RoundTimes on_this_thread(const Request& request, const std::function<RoundTimes()>& time) {
    if (request.cpu) pin_thread({&*request.cpu, 1});
    return timed(request.round, [&] {
      const auto start = Clock::now();
      const Duration others_before = machine_busy_time() - process_cpu_time();
      RoundTimes times = time();
      times.foreign_time = machine_busy_time() - process_cpu_time() - others_before;
      times.wall_time = Clock::now() - start;
      times.cpu = current_cpu();
      if (request.round.yardstick) times.yardstick = time_yardstick();
      return times;
    });
  }

  RoundTimes on_threads(const Round& round, std::unique_ptr<Arrivals> arrivals) {
    return timed(round, [&] { return ready(request_threads_).time(round, std::move(arrivals)); });
  }

  template <class Action>
  Duration metered(Action action) {
    if (!load_.meter_memory) return time_of(action);
    meter_.begin();
    const Duration time = time_of(action);
    meter_.end();
    return time;
  }

  std::optional<LoadedRuntime> runtime_;
  std::unique_ptr<LoadedModel> model_;
  Load load_;
  Compile compile_;
  std::optional<Steps> steps_;
  std::optional<SequentialTimer> sequential_;
  std::optional<RequestThreads> request_threads_;
  std::optional<Decoding> decoding_;
  std::optional<Generator> generator_;
  std::optional<StressThreads> stress_threads_;
  MemoryMeter meter_;
  std::optional<EnergyCounter> energy_;
};

void answer(Server& server, std::uint32_t type, ByteView payload, const FrameSink& send) try {
  if (type != request_type<Infer>()) server.inferences.clear();
  visit_request<Requests>(type, payload, [&]<class Request>(Request&& request) {
    const typename Request::Reply& reply = server.handle(std::forward<Request>(request));
    send(FrameParts(Answer::reply, reply).parts());
  });
} catch (const ThreadError& error) {
  send({frame(Answer::failure, Failure{error.kind(), error.what(), error.runtime_code(), error.position})});
} catch (const Error& error) {
  send({frame(Answer::failure, Failure{error.kind(), error.what(), error.runtime_code(), {runs_begun}})});
} catch (const std::exception& error) {
  send({frame(Answer::failure, Failure{ErrorKind::failed, error.what(), std::nullopt, {runs_begun}})});
}

}  // namespace

Answerer new_server() {
  return [server = std::make_shared<Server>()](std::uint32_t type, ByteView payload, const FrameSink& send) {
    answer(*server, type, payload, send);
  };
}

void serve(int in, int out) {
  // Never destroyed: a driver that hangs on its way out would keep us alive.
  static const auto* const server = new Answerer(new_server());
  for (FrameHeader header; read_exactly(in, std::as_writable_bytes(std::span(&header, 1))) && header.valid();) {
    Bytes payload;
    while (payload.size() < header.size) {
      if (!read_exactly(in, more_room(header, payload))) return;
    }
    begin_request(out);
    bool sent = false;
    (*server)(header.type, payload, [&](const std::vector<ByteView>& parts) {
      sent = std::ranges::all_of(parts, [&](ByteView part) { return write_all(out, part); });
    });
    if (!sent) return;
  }
}

}  // namespace nndyno::worker
