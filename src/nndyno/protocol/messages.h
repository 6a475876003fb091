// The host sends a request and waits. The worker answers with that request's Reply, or with a Failure.
// kPhase says what the worker was doing, should it die on the way.
#pragma once

#include "nndyno/core/error.h"
#include "nndyno/core/records.h"
#include "nndyno/core/runtime.h"
#include "nndyno/core/tensor.h"
#include "nndyno/os/energy_source.h"
#include "nndyno/protocol/encoder_decoder.h"

namespace nndyno::protocol {

inline constexpr std::string_view kRunPhase = "run";

struct Done {
  NNDYNO_FIELDS()
};

// How far the worker came.
struct Position {
  std::int64_t iteration = 0;  // how many runs the process had begun, or how many iterations `thread` had
  std::int64_t thread = 0;     // of a stress test, from 1
  std::string phase;           // empty for that of the request
  NNDYNO_FIELDS(iteration, thread, phase)
};

struct Failure {
  ErrorKind kind = ErrorKind::failed;
  std::string message;
  std::optional<std::int64_t> runtime_code;
  Position position;
  NNDYNO_FIELDS(kind, message, runtime_code, position)
};

struct StackFrame {
  std::string module;
  std::uint64_t offset = 0;
  NNDYNO_FIELDS(module, offset)
};

// Sent from a signal handler: first without the stack, since walking it may fail, and then with it.
struct CrashReport {
  Position position;
  std::vector<StackFrame> stack;
  NNDYNO_FIELDS(position, stack)
};

// The first request, and the one whose layout must never change.
struct Greet {
  using Reply = Done;
  static constexpr std::string_view kPhase = "start";
  std::string version;
  std::vector<std::int32_t> cpus;  // the affinity of the whole worker; none leaves it alone
  NNDYNO_FIELDS(version, cpus)
};

struct Probe {
  using Reply = Machine;
  static constexpr std::string_view kPhase = "probe";
  NNDYNO_FIELDS()
};

struct Open {
  using Reply = RuntimeInfo;
  static constexpr std::string_view kPhase = "open";
  std::string adapter;
  std::string location;
  NNDYNO_FIELDS(adapter, location)
};

struct Loaded {
  Duration time{};
  std::optional<std::vector<TensorInfo>> inputs;  // from a runtime that fixes shapes when it compiles
  NNDYNO_FIELDS(time, inputs)
};

struct ModelLoad {
  std::string path;
  std::string format;
  std::string accelerator;
  std::int32_t threads = 1;
  bool fp16 = false;
  bool mmap = true;
  Settings options;
  bool fp32 = false;
  NNDYNO_FIELDS(path, format, accelerator, threads, fp16, mmap, options, fp32)
};

// What makes an encoder a whole model, whose one run answers a sample with tokens.
struct DecoderLoad {
  std::optional<Open> runtime;   // if it is not the encoder's
  std::vector<ModelLoad> files;  // for each of the calls' decoders, or one for all
  Calls calls;
  NNDYNO_FIELDS(runtime, files, calls)
};

// Takes the place of the model that was loaded before.
struct Load {
  using Reply = Loaded;
  static constexpr std::string_view kPhase = "load";
  ModelLoad model;
  std::optional<DecoderLoad> decoder;
  bool meter_memory = true;  // which takes longer than a small model does to compile
  NNDYNO_FIELDS(model, decoder, meter_memory)
};

struct Compiled {
  Duration time{};
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  NNDYNO_FIELDS(time, inputs, outputs)
};

struct Compile {
  using Reply = Compiled;
  static constexpr std::string_view kPhase = "compile";
  std::vector<TensorInfo> inputs;
  std::optional<std::string> cache_dir;
  bool profile = false;
  bool observe = false;
  NNDYNO_FIELDS(inputs, cache_dir, profile, observe)
};

struct Explain {
  using Reply = InForce;
  static constexpr std::string_view kPhase = "query";
  NNDYNO_FIELDS()
};

// The inputs of one run, in the model's order.
struct Step {
  std::vector<Tensor> inputs;
  bool reset = false;        // it begins a sequence, so the model's state is reset first
  bool continues = false;    // it is a later chunk of a clip
  std::vector<Carry> carry;  // these inputs then take the last run's outputs in place of their own values
  NNDYNO_FIELDS(inputs, reset, continues, carry)

  std::span<const Carry> carried() const { return continues ? carry : std::span<const Carry>(); }
};

struct Inference {
  Duration time{};
  std::vector<Tensor> outputs;
  Duration wall_time{};  // these two are as in RoundTimes, for the whole request, and only in its last inference
  Duration foreign_time{};
  NNDYNO_FIELDS(time, outputs, wall_time, foreign_time)
};

// Runs each step once.
struct Infer {
  using Reply = std::vector<Inference>;
  static constexpr std::string_view kPhase = kRunPhase;
  std::vector<Step> steps;
  bool with_outputs = true;  // without, ReadOutputs can fetch the last step's a part at a time
  bool meter_load = false;
  NNDYNO_FIELDS(steps, with_outputs, meter_load)
};

// Sets the steps that rounds go through, over and over.
struct Bind {
  using Reply = Done;
  static constexpr std::string_view kPhase = "bind";
  std::vector<Step> steps;
  NNDYNO_FIELDS(steps)
};

struct StepOutputs {
  std::int64_t step = 0;
  std::vector<Tensor> outputs;
  NNDYNO_FIELDS(step, outputs)
};

// Of a round on request threads, from its start.
struct Service {
  Duration span{};            // until the last request ended
  Duration busy{};            // the sum of the runs, without any wait for a thread
  std::int64_t unserved = 0;  // requests that fell due and were never begun
  NNDYNO_FIELDS(span, busy, unserved)
};

// Of one step of a cycle, in each pass.
struct ShapeTimes {
  std::vector<Duration> writes;
  std::vector<Duration> runs;
  std::vector<Duration> repeats;  // the write and the run once more, with no change of shape
  NNDYNO_FIELDS(writes, runs, repeats)
};

struct Yardstick {
  std::string build;  // only times of one build compare
  Duration time{};
  NNDYNO_FIELDS(build, time)
};

struct RoundTimes {
  std::vector<Duration> samples;
  Duration cpu_time{};      // of all the worker's threads, without the work between runs
  Duration wall_time{};     // of the whole round
  Duration foreign_time{};  // what other programs used meanwhile; coarse, and only right when summed
  std::int32_t cpu = 0;     // where the timing thread ended
  std::int64_t checked = 0;
  std::vector<StepOutputs> changed;  // checked outputs that differ from those last sent for their step
  std::vector<ShapeTimes> shapes;
  Service service;
  bool unfinished = false;            // the threads work on, and the next request must be NextPart
  std::int64_t first_step = 0;        // of the first sample, where the round named one
  std::optional<Duration> held_time;  // from the first timed run to the last, less the wait for a core, if any
  std::optional<Yardstick> yardstick;
  std::vector<PartTimes> parts;       // for each sample, of a model in parts
  std::vector<std::int64_t> counted;  // for each sample, the elements of the output that the request named
  NNDYNO_FIELDS(samples, cpu_time, wall_time, foreign_time, cpu, checked, changed, shapes, service, unfinished,
                first_step, held_time, yardstick, parts, counted)
};

// What every way of timing takes. A round lasts until `duration` is spent or `most_runs` are made, and at least one.
struct Round {
  static constexpr std::int64_t kMostRuns = 16384;  // in one reply, but from request threads
  Duration duration{};
  std::int64_t most_runs = kMostRuns;
  std::int64_t lead_in = 0;                // untimed runs first, which refill the caches after another worker's turn
  Duration lead_in_time{};                 // and for at least this long, which wakes a device that has been idle
  bool rewrite_inputs = false;             // before each run, for a runtime that consumes them
  bool warm_up = false;                    // its memory is metered, and it is answered whole
  std::optional<std::int64_t> first_step;  // of its timed runs, counted round and round; absent goes on from the last
  bool yardstick = false;                  // time that workload afterwards
  NNDYNO_FIELDS(duration, most_runs, lead_in, lead_in_time, rewrite_inputs, warm_up, first_step, yardstick)
};

// One run after another.
struct TimeSequential {
  using Reply = RoundTimes;
  static constexpr std::string_view kPhase = kRunPhase;
  Round round;
  Duration pause{};                 // before each timed run
  std::optional<std::int32_t> cpu;  // moves the timing thread there
  std::optional<std::int64_t> check_every;
  bool with_writes = false;  // the writing of the inputs is on the clock too
  std::optional<std::uint64_t> counted_output;
  NNDYNO_FIELDS(round, pause, cpu, check_every, with_writes, counted_output)
};

// A sample is a pass through all the steps, with the writing of their inputs.
struct TimeCycling {
  using Reply = RoundTimes;
  static constexpr std::string_view kPhase = kRunPhase;
  Round round;
  Duration pause{};
  std::optional<std::int32_t> cpu;
  NNDYNO_FIELDS(round, pause, cpu)
};

// Starts threads that share out the steps. They share the model if the runtime can, and otherwise have a copy each.
struct StartRequestThreads {
  using Reply = Done;
  static constexpr std::string_view kPhase = "compile";
  std::int64_t count = 1;
  std::int64_t first_step = 0;
  NNDYNO_FIELDS(count, first_step)
};

// Each of those threads runs back to back.
struct TimeConcurrent {
  using Reply = RoundTimes;
  static constexpr std::string_view kPhase = kRunPhase;
  Round round;
  NNDYNO_FIELDS(round)
};

// Requests fall due this often a second for those threads, and a sample counts from then.
struct TimeAtRate {
  using Reply = RoundTimes;
  static constexpr std::string_view kPhase = kRunPhase;
  Round round;
  double rate = 1;
  NNDYNO_FIELDS(round, rate)
};

// A long round on those threads is answered a part at a time, while it goes on.
struct NextPart {
  using Reply = RoundTimes;
  static constexpr std::string_view kPhase = kRunPhase;
  NNDYNO_FIELDS()
};

struct CopyTimes {
  std::vector<Duration> writes;
  std::vector<Duration> reads;
  NNDYNO_FIELDS(writes, reads)
};

// Times the writing of inputs before a run and the reading of outputs after it.
struct TimeCopies {
  using Reply = CopyTimes;
  static constexpr std::string_view kPhase = kRunPhase;
  std::int64_t runs = 1;  // with none, they are timed once with no run between
  NNDYNO_FIELDS(runs)
};

struct DenormalTimes {
  Duration plain{};
  Duration flushed{};
  NNDYNO_FIELDS(plain, flushed)
};

// The shortest of some runs, and of as many with denormal numbers taken for zero. None if the runs so far met none.
struct TimeDenormals {
  using Reply = std::optional<DenormalTimes>;
  static constexpr std::string_view kPhase = kRunPhase;
  std::int64_t runs = 1;
  NNDYNO_FIELDS(runs)
};

// The outputs from `first` on, until they add up to `enough_bytes`.
struct ReadOutputs {
  using Reply = std::vector<Tensor>;
  static constexpr std::string_view kPhase = "read";
  std::uint64_t first = 0;
  std::uint64_t enough_bytes = UINT64_MAX;
  NNDYNO_FIELDS(first, enough_bytes)
};

struct ReadIntermediates {
  using Reply = std::vector<Tensor>;
  static constexpr std::string_view kPhase = "read";
  NNDYNO_FIELDS()
};

struct TakeProfile {
  using Reply = std::vector<OperatorTime>;
  static constexpr std::string_view kPhase = "profile";
  NNDYNO_FIELDS()
};

struct ReadMemory {
  using Reply = MemoryUse;
  static constexpr std::string_view kPhase = "query";
  NNDYNO_FIELDS()
};

struct ListEnergySources {
  using Reply = std::vector<EnergySource>;
  static constexpr std::string_view kPhase = "probe";
  NNDYNO_FIELDS()
};

// The first of these chooses the source, which is followed from then on.
struct ReadEnergy {
  using Reply = EnergyReading;
  static constexpr std::string_view kPhase = "probe";
  std::string source;
  Duration wait{};  // before the reading
  NNDYNO_FIELDS(source, wait)
};

// Takes files out of the page cache, and answers with the share of them that the system still shows there.
struct Evict {
  using Reply = double;
  static constexpr std::string_view kPhase = "load";
  std::vector<std::string> paths;
  NNDYNO_FIELDS(paths)
};

struct Unload {
  using Reply = Done;
  static constexpr std::string_view kPhase = "unload";
  NNDYNO_FIELDS()
};

struct DecoderStarted {
  Duration time{};
  bool in_place = false;
  bool can_cut = false;
  NNDYNO_FIELDS(time, in_place, can_cut)
};

// From now on the model is driven as a language model.
struct StartDecoder {
  using Reply = DecoderStarted;
  static constexpr std::string_view kPhase = "compile";
  Decoder decoder;
  NNDYNO_FIELDS(decoder)
};

// Gives it tokens, and answers with a row of logits for each.
struct ReadLogits {
  using Reply = Tensor;
  static constexpr std::string_view kPhase = kRunPhase;
  std::vector<std::int64_t> tokens;
  bool restart = false;
  NNDYNO_FIELDS(tokens, restart)
};

// Leaves only `history` in the cache, ready for the prompt. Each call to one worker has the same tokens.
struct BeginGeneration {
  using Reply = Done;
  static constexpr std::string_view kPhase = kRunPhase;
  std::vector<std::int64_t> history;
  std::vector<std::int64_t> prompt;
  std::vector<std::int64_t> forced;  // if any, they follow the prompt in place of the tokens that are chosen
  bool warm_up = false;              // its memory is metered
  bool spoil_prefix = true;  // an untimed token first, since a runtime may skip what it remembers of the last prompt
  Duration pause{};
  NNDYNO_FIELDS(history, prompt, forced, warm_up, spoil_prefix, pause)
};

// Chooses the next `most_runs` tokens. A sample runs from the last token, or from the prompt, to the next.
struct TimeTokens {
  using Reply = RoundTimes;
  static constexpr std::string_view kPhase = kRunPhase;
  Round round;
  std::optional<std::int32_t> cpu;
  NNDYNO_FIELDS(round, cpu)
};

// Those of this generation so far.
struct ReadTokens {
  using Reply = std::vector<std::int64_t>;
  static constexpr std::string_view kPhase = "read";
  NNDYNO_FIELDS()
};

// One sequence of runs, and what a quiet worker made of each.
struct Case {
  std::vector<Step> steps;
  std::vector<std::vector<Tensor>> expected;  // none if the model does not repeat itself
  NNDYNO_FIELDS(steps, expected)
};

// What a stress test's threads work on.
struct StressJob {
  Load load;
  Compile compile;
  std::vector<Case> cases;
  std::vector<TensorInfo> declared;  // the inputs, with the dimensions that may vary left dynamic
  std::optional<Decoder> decoder;    // with it, a step's one input is the tokens of a whole generation
  NNDYNO_FIELDS(load, compile, cases, declared, decoder)
};

// The quiet run, which uses up the compiled model if there is one. It fills in what is expected, and drops the resets
// that the model does not need.
struct QuietRun {
  using Reply = StressJob;
  static constexpr std::string_view kPhase = kRunPhase;
  StressJob workload;
  NNDYNO_FIELDS(workload)
};

// Starts threads that work until they are told to stop.
struct Stress {
  using Reply = Done;
  static constexpr std::string_view kPhase = "stress";
  StressJob workload;
  std::int64_t runners = 0;
  std::int64_t compilers = 0;  // beside runners, they wait until they are asked, and their work is not counted
  bool shared = false;
  bool compile_only = false;
  bool novel = false;  // most runs get inputs that were never seen before
  std::uint64_t seed = 0;
  Duration timeout{};  // of one call to the adapter
  NNDYNO_FIELDS(workload, runners, compilers, shared, compile_only, novel, seed, timeout)
};

// Counts are from the start.
struct StressStatus {
  std::int64_t iterations = 0;
  Duration busy{};  // the time of their runs, or of their loading and compiling
  std::int64_t checked = 0;
  std::int64_t declined = 0;  // new shapes that the model did not take
  bool warm = false;          // each thread has finished an iteration
  bool stopped = false;
  std::int64_t resident_bytes = 0;
  std::int64_t heap_bytes = 0;
  std::int64_t descriptors = 0;
  std::int64_t threads = 0;
  std::optional<double> temperature_c;
  std::optional<std::string> wrong_output;
  std::optional<std::int64_t> device_bytes;
  NNDYNO_FIELDS(iterations, busy, checked, declined, warm, stopped, resident_bytes, heap_bytes, descriptors, threads,
                temperature_c, wrong_output, device_bytes)
};

// Answered with a Failure if a thread has failed or hung.
struct ReadStatus {
  using Reply = StressStatus;
  static constexpr std::string_view kPhase = "stress";
  bool start_compilers = false;
  bool stop = false;
  NNDYNO_FIELDS(start_compilers, stop)
};

// No request, but the whole job of a worker that has no host.
struct Solo {
  Greet greet;
  Open open;
  Stress stress;
  Duration duration{};
  NNDYNO_FIELDS(greet, open, stress, duration)
};

using Requests =
    std::tuple<Greet, Probe, Open, Load, Compile, Explain, Infer, Bind, TimeSequential, TimeCycling, TimeConcurrent,
               TimeAtRate, NextPart, TimeCopies, ReadOutputs, ReadIntermediates, TakeProfile, ReadMemory, Unload,
               QuietRun, Stress, ReadStatus, StartRequestThreads, TimeDenormals, ListEnergySources, ReadEnergy,
               StartDecoder, ReadLogits, BeginGeneration, TimeTokens, ReadTokens, Evict>;

}  // namespace nndyno::protocol
