// An adapter with known timings and planted faults. Whatever the file, its model is y = x, on four floats.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <forward_list>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>

#include "nndyno/adapter/implement.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/os/file.h"

namespace {

using namespace nndyno;
using namespace nndyno::adapter;

const std::vector<Choice> kOptions{
    {"spin", "how long a run keeps the CPU busy, by the clock"},
    {"sleep", "how long a run sleeps"},
    {"shortcut", "how much of `sleep` is left out"},
    {"sleeps", "`sleep` for each process, as 1ms/2ms/3ms; all but the first repeat, and the file `loads` counts them"},
    {"careless", "what is added to the output if there is a shortcut"},
    {"spare", "how many megabytes of `allocate` are left out"},
    {"work", "how many steps of arithmetic a run does"},
    {"denormal", "how long a run sleeps unless the thread takes denormal numbers for zero"},
    {"compile_time", "how long compiling takes"},
    {"cooling", "how many runs it takes to fall from five times `spin` to `spin`"},
    {"allocate", "megabytes that compiling keeps"},
    {"scratch", "megabytes that compiling uses and frees"},
    {"scratches", "`scratch` for each process, as `sleeps` is"},
    {"offset", "what is added to the output"},
    {"stale", "what is added to the output when it is compiled from a cache"},
    {"precision", "what it claims to compute in"},
    {"lowers", "without fp32, it claims bfloat16 and adds this to the output"},
    {"fp32_sleep", "how much longer a run sleeps with fp32"},
    {"own_threads", "how many threads it claims to use by default"},
    {"tick", "its profile has a second operator, which reads 1 ms in one run of this many, and otherwise 0"},
    {"driver", "a file that gets a mark for each load that finds no other process with the model loaded"},
    {"delegation", "how much it claims that the accelerator took"},
    {"fault",
     "segfault, abort, exit, kill, overflow, hang, deaf, deadlock, exhaust, flood, chatter, error, unsupported, "
     "wrong, decay or mute"},
    {"in", "the phase of the fault: load, compile, run or unload"},
    {"at", "the run of the fault, counting from 1"},
    {"only", "the fault needs a model whose path holds this text"},
    {"leak", "what each run leaves behind: memory, input (memory, for a new input), cache, descriptor or thread"},
    {"random_graph", "its input is named as the first of a random graph is"},
    {"race", "all models keep their input in one place while they run"},
    {"lock", "compiling holds a lock that runs need"},
    {"marker", "a folder that notes who runs; loading fails once one of them has died"},
    {"log", "a file that gets a line for each run: process, CPU, tag, first input"},
    {"tag", "see log"},
    {"serial", "runs hold that lock, so that only one is at work at a time"},
    {"replan", "x takes any number of rows, and writing it with another number takes this long"},
    {"rigid", "x takes any number of rows, but then no other"},
    {"profile", "its one operator claims 1 ms, but 1 s in the first run and in the run of this number"},
    {"claims", "the accelerator that it says is in force"},
    {"energy", "microjoules that each run adds to every counter in NNDYNO_SYSFS/class/powercap"},
    {"gpu_memory", "bytes that compiling takes, as Qualcomm's driver would show them in NNDYNO_SYSFS"},
    {"gpu_leak", "bytes that each run adds to those"},
    {"heats", "millidegrees that each second of running adds to NNDYNO_SYSFS's first thermal zone, up to 80"},
    {"cool_run", "how long a run takes while that zone is below 60 degrees"},
    {"hot_run", "and from then on"},
    {"read_time", "how long reading the output sleeps"},
    {"says", "a setting that it reports as true"},
    {"spinner", "keep a thread busy from load on, as a runtime's pool does"},
};

void spin_for(Duration time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
  }
}

int overflow_stack(int depth) {
  volatile char frame[1024] = {1};
  return depth < 0 ? 0 : overflow_stack(depth + 1) + frame[0];
}

std::vector<char> megabytes(std::int64_t count) {
  std::vector<char> block(count * 1'000'000, 1);
  asm volatile("" : : "r"(block.data()) : "memory");  // or the compiler would leave it out
  return block;
}

void exhaust_memory() {
  const rlimit limit{200'000'000, 200'000'000};
  ::setrlimit(RLIMIT_DATA, &limit);
  for (std::vector<std::vector<char>> kept;;) kept.push_back(megabytes(50));
}

std::string next_of(const std::vector<std::string>& values) {
  std::ofstream("loads", std::ios::app) << '.';
  const std::size_t earlier = std::filesystem::file_size("loads") - 1;
  return values[earlier == 0 ? 0 : 1 + (earlier - 1) % (values.size() - 1)];
}

Path made_up_sysfs() { return std::getenv("NNDYNO_SYSFS"); }

// In one step, as a reader of /sys sees it.
void add_to_file(const Path& file, std::int64_t more, std::int64_t range = INT64_MAX) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const std::string next = file.string() + ".next";
  std::ofstream(next) << (std::strtoll(read_system_file(file).c_str(), nullptr, 10) + more) % range << '\n';
  std::filesystem::rename(next, file);
}

void spend_energy(std::int64_t microjoules) {
  for (const Path& zone : std::filesystem::directory_iterator(made_up_sysfs() / "class/powercap"))
    add_to_file(zone / "energy_uj", microjoules, std::stoll(read_system_file(zone / "max_energy_range_uj")));
}

void take_gpu_memory(std::int64_t bytes) {
  const Path folder = made_up_sysfs() / "class/kgsl/kgsl/proc" / std::to_string(::getpid());
  std::filesystem::create_directories(folder);
  add_to_file(folder / "gpumem_mapped", bytes / 4);
  add_to_file(folder / "gpumem_unmapped", bytes - bytes / 4);
}

// A device that heats as it works, and throttles.
void run_on_a_warming_device(std::int64_t millidegrees_a_second, Duration cool, Duration hot) {
  const Path zone = made_up_sysfs() / "class/thermal/thermal_zone0/temp";
  const std::int64_t millidegrees = std::stoll(read_system_file(zone));
  const Duration time = millidegrees < 60'000 ? cool : hot;
  add_to_file(zone, std::min(millidegrees_a_second * time / std::chrono::seconds(1), 80'000 - millidegrees));
  std::this_thread::sleep_for(time);
}

std::atomic<float> common_input;
std::mutex driver_lock;

class FakeModel : public Model {
 public:
  explicit FakeModel(const LoadRequest& request)
      : request_(request),
        spin_(time("spin")),
        sleep_(time("sleep") - time("shortcut") + (request.fp32 ? time("fp32_sleep") : Duration())),
        denormal_(time("denormal")),
        work_(count("work")),
        cooling_(count("cooling")),
        energy_(count("energy")),
        gpu_leak_(count("gpu_leak")),
        heats_(count("heats")),
        fault_(request.path.find(text("only")) == std::string::npos ? "" : text("fault")),
        fault_phase_(text("in", "run")),
        fault_run_(request.integer("at").value_or(1)),
        offset_(std::stof(text(request.text("shortcut") ? "careless" : "offset", "0"))),
        leak_(text("leak")),
        race_(request.flag("race") == true),
        lock_(request.flag("lock") == true),
        serial_(request.flag("serial") == true),
        dynamic_(request.text("replan") || request.text("rigid")) {
    if (lowers()) offset_ += std::stof(text("lowers"));
    if (const auto file = request.text("driver")) open_driver(*file);
    if (const auto sleeps = request.text("sleeps")) sleep_ = parse_duration(next_of(split(*sleeps, '/')));
    if (const auto folder = request.text("marker")) mark_presence(*folder);
    if (const auto log = request.text("log"))
      log_ = Descriptor(::open(log->c_str(), O_WRONLY | O_CREAT | O_APPEND, 0644));
    if (request.flag("spinner") == true) std::thread(spin_for, std::chrono::hours(1)).detach();
    if (fault_phase_ == "load") misbehave();
  }

  ~FakeModel() override {
    if (fault_phase_ == "unload" && runs_ >= fault_run_) misbehave();
  }

  void compile(const CompileRequest& request) override {
    const auto held = hold_lock();
    if (request.cache_dir && !std::filesystem::is_empty(*request.cache_dir)) offset_ += std::stof(text("stale", "0"));
    if (request.cache_dir) write_file(Path(*request.cache_dir) / "cache", "12345");
    if (fault_phase_ == "compile") misbehave();
    spin_for(time("compile_time"));
    kept_ = megabytes(count("allocate") - count("spare"));
    megabytes(request_.text("scratches") ? std::stoll(next_of(split(text("scratches"), '/'))) : count("scratch"));
    if (count("gpu_memory") > 0) take_gpu_memory(count("gpu_memory"));
  }

  InForce in_force() override {
    const char* variable = std::getenv("FAKE_VARIABLE");
    return {.accelerator = text("claims", "cpu"),
            .precision = text("precision", lowers() ? "bfloat16" : "float32"),
            .delegation = *enum_named<Delegation>(text("delegation", "full")),
            .settings = {{"FAKE_VARIABLE", text_or_empty(variable)},
                         {text("says", "fake"), "true"},
                         {"own_threads", text("own_threads")}}};
  }

  std::vector<TensorInfo> inputs() override {
    return {{.name = request_.text("random_graph") ? "t0" : "x",
             .dtype = DType::float32,
             .shape = {dynamic_ ? kDynamic : 1, 4}}};
  }
  std::vector<TensorInfo> outputs() override { return {{.name = "y", .dtype = DType::float32, .shape = {1, 4}}}; }

  void write_inputs(Inputs inputs) override {
    if (dynamic_ && std::exchange(rows_, inputs[0]->dims[0]) != inputs[0]->dims[0] && runs_ > 0) {
      if (request_.text("rigid")) throw Error(ErrorKind::unsupported, "the planted rigidity");
      spin_for(time("replan"));
    }
    std::memcpy(x_.data(), inputs[0]->data, std::min<std::size_t>(sizeof x_, inputs[0]->data_size));
  }

  void run() override {
    ++runs_;
    std::ignore = hold_lock();
    const auto alone = serial_ ? std::unique_lock(driver_lock) : std::unique_lock<std::mutex>();
    if (race_) common_input = x_[0];
    if (!leak_.empty()) leak();
    if (energy_ > 0) spend_energy(energy_);
    if (gpu_leak_ > 0) take_gpu_memory(gpu_leak_);
    if (runs_ == kFirstMarkedRun && !marker_.empty()) ::close(::creat(marker_.c_str(), 0644));
    for (std::size_t i = 0; i < x_.size(); ++i) y_[i] = x_[i] + offset_;
    if (fault_ == "decay" && runs_ > fault_run_) y_[2] += 1;
    if (log_) ::dprintf(log_.get(), "%d %d %s %g\n", ::getpid(), ::sched_getcpu(), text("tag", "-").c_str(), x_[0]);
    if (!fault_.empty() && fault_phase_ == "run" && (runs_ == fault_run_ || fault_ == "chatter")) misbehave();
    if (spin_.count() > 0) spin_for(runs_ < cooling_ ? spin_ * (5 * cooling_ - 4 * runs_) / cooling_ : spin_);
    if (heats_ > 0) run_on_a_warming_device(heats_, time("cool_run"), time("hot_run"));
    if (sleep_.count() > 0) std::this_thread::sleep_for(sleep_);
    if (denormal_.count() > 0 && tiny_ * 2 > 0) std::this_thread::sleep_for(denormal_);
    std::uint64_t state = runs_;
    for (std::int64_t i = 0; i < work_; ++i) asm volatile("" : "+r"(state = state * state + 1));
    if (race_) y_[0] = common_input;
  }

  void read_outputs(const NndynoSink& sink) override {
    std::this_thread::sleep_for(time("read_time"));
    if (fault_ != "mute") send(sink, outputs().front(), std::as_bytes(std::span(y_)));
  }

  std::vector<OperatorTime> take_profile() override {
    std::vector<OperatorTime> times;
    for (std::int64_t run = 0; run < runs_; ++run) {
      const bool slow = run == 0 || run + 1 == count("profile");
      times.push_back({"copy", "Identity", "cpu", run, std::nullopt, std::chrono::milliseconds(slow ? 1000 : 1)});
      if (count("tick") > 0)
        times.push_back(
            {"brief", "Relu", "cpu", run, std::nullopt, std::chrono::milliseconds(run % count("tick") == 0 ? 1 : 0)});
    }
    return times;
  }

 private:
  std::string text(const std::string& key, const std::string& otherwise = "") const {
    return request_.text(key).value_or(otherwise);
  }
  Duration time(const std::string& key) const { return parse_duration(text(key, "0")); }
  std::int64_t count(const std::string& key) const { return request_.integer(key).value_or(0); }

  bool lowers() const { return request_.text("lowers") && !request_.fp32; }

  void open_driver(const std::string& file) {
    driver_ = Descriptor(::open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0644));
    if (::flock(driver_.get(), LOCK_EX | LOCK_NB) == 0) ::dprintf(driver_.get(), ".");
    ::flock(driver_.get(), LOCK_SH);
  }

  static constexpr std::int64_t kFirstMarkedRun = 30;  // a quiet run makes fewer

  std::unique_lock<std::mutex> hold_lock() const {
    return lock_ ? std::unique_lock(driver_lock) : std::unique_lock<std::mutex>();
  }

  void mark_presence(const Path& folder) {
    for (const auto& marker : std::filesystem::directory_iterator(folder)) {
      if (!std::filesystem::exists("/proc" / marker.path().stem()))
        throw Error(ErrorKind::failed, "the device is busy");
    }
    marker_ = folder / std::to_string(::getpid());
  }

  void leak() {
    const bool remembered = leak_ == "input" || (leak_ == "cache" && seen_.size() < 1000);
    if (leak_ == "memory" || (remembered && seen_.insert(x_).second)) leaked_.emplace_front();
    if (leak_ == "descriptor") ::open("/dev/null", O_RDONLY);
    if (leak_ == "thread") std::thread(::pause).detach();
  }

  void misbehave() {
    if (fault_.empty()) return;
    std::printf("planted %s\n", fault_.c_str());
    if (fault_ == "segfault") std::raise(SIGSEGV);
    if (fault_ == "abort") std::abort();
    if (fault_ == "exit") std::exit(7);
    if (fault_ == "kill") std::raise(SIGKILL);
    if (fault_ == "overflow") overflow_stack(0);
    if (fault_ == "error") throw Error(ErrorKind::failed, "the planted error", 42);
    if (fault_ == "wrong") y_[2] += 1;
    if (fault_ == "unsupported") throw Error(ErrorKind::unsupported, "the planted refusal");
    if (fault_ == "deaf") std::signal(SIGTERM, SIG_IGN);
    if (fault_ == "exhaust") exhaust_memory();
    while (fault_ == "deadlock") driver_lock.lock();
    while (fault_ == "hang" || fault_ == "deaf") ::pause();
    while (fault_ == "flood") std::puts("a line of the flood");
  }

  LoadRequest request_;
  Duration spin_;
  Duration sleep_;
  Duration denormal_;
  volatile float tiny_ = 1e-40F;
  std::int64_t work_;
  std::int64_t cooling_;
  std::int64_t energy_;
  std::int64_t gpu_leak_;
  std::int64_t heats_;
  std::string fault_;
  std::string fault_phase_;
  std::int64_t fault_run_;
  float offset_;
  std::string leak_;
  bool race_;
  bool lock_;
  bool serial_;
  bool dynamic_;
  std::int64_t rows_ = 0;
  Path marker_;
  std::set<std::array<float, 4>> seen_;
  std::forward_list<std::array<char, 1000>> leaked_;
  Descriptor log_;
  Descriptor driver_;
  std::vector<char> kept_;
  std::int64_t runs_ = 0;
  std::array<float, 4> x_{};
  std::array<float, 4> y_{};
};

// FAKE_TUNABLES is like "speed:shortcut:1ms memory:spare:30".
std::vector<Tunable> tunables() {
  std::vector<Tunable> all{{.accelerator = "cpu", .threaded = true}};
  for (const std::string& entry : split(text_or_empty(std::getenv("FAKE_TUNABLES")), ' ')) {
    if (const auto parts = split(entry, ':'); parts.size() == 3)
      all.push_back({"cpu", parts[1], parts[2], *enum_named<Aim>(parts[0])});
  }
  return all;
}

class FakeRuntime : public Runtime {
 public:
  explicit FakeRuntime(const std::string& /*location*/) {}

  RuntimeInfo describe() override {
    return {.name = "fake",
            .version = "1",
            .formats = {"onnx", "tflite", "pte"},
            .accelerators = {{"cpu", "no real one"}},
            .options = kOptions,
            .capabilities = {.cache = true, .profile = true},
            .tunables = tunables()};
  }
  std::unique_ptr<Model> load(const LoadRequest& request) override { return std::make_unique<FakeModel>(request); }
};

}  // namespace

NNDYNO_EXPORT_ADAPTER(FakeRuntime)
