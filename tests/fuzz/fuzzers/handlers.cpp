// Requests that are carried out: by a worker on the fake adapter, and by an agent's file store.
// The host may ask for any file and any amount of work, so both are reined in first.
#include <cmath>

#include "fuzz/conversation.h"
#include "fuzz/fuzz.h"
#include "nndyno/worker/agent/file_store.h"

namespace nndyno::fuzz {
namespace {

using namespace protocol;
using namespace std::chrono_literals;

// Calls visit() for each frame in the input. Its header is a byte of type and two of size, so that few changes break
// it.
template <class List, class Visit>
void for_each_message(std::string_view input, Visit visit) {
  constexpr int kMost = 16;
  for (int count = 0; count < kMost && input.size() >= 3; ++count) {
    const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(input[at]); };
    const std::string_view payload = input.substr(3, byte(1) | byte(2) << 8);
    visit_request<List>(byte(0), std::as_bytes(std::span(payload)), visit);
    input.remove_prefix(3 + payload.size());
  }
}

template <class List, class... Message>
std::string messages(const Message&... each) {
  const auto one = []<class One>(const One& message) {
    const std::string payload = string_of(frame(0, message)).substr(sizeof(FrameHeader));
    const std::size_t size = payload.size();
    return std::string{request_type<One, List>(), static_cast<char>(size), static_cast<char>(size >> 8)} + payload;
  };
  return (one(each) + ...);
}

// Numbers keep their sign, and can still be 0.
template <class T>
void rein_in(T& value) {
  if constexpr (std::is_same_v<T, Open>) {
    value = Conversation::open();
  } else if constexpr (std::is_same_v<T, Load>) {
    value = Conversation::load();
  } else if constexpr (std::is_same_v<T, Evict>) {
    value.paths = {Conversation::load().model.path};
  } else if constexpr (std::is_same_v<T, Greet>) {
    value.cpus.clear();
  } else if constexpr (std::is_same_v<T, Duration>) {
    value %= 200us;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    value %= 9;
  } else if constexpr (std::is_same_v<T, double>) {
    if (value > 0 && value < 1e4) value = 1e4;  // a rate
  } else if constexpr (std::is_same_v<T, std::optional<std::int32_t>>) {
    value.reset();  // a CPU
  } else if constexpr (HasFields<T>) {
    std::apply([](auto&... member) { (rein_in(member), ...); }, value.fields());
  } else if constexpr (kIs<T, std::optional>) {
    if (value) rein_in(*value);
  } else if constexpr (kIs<T, std::vector> && !std::is_same_v<T, std::vector<bool>>) {
    for (auto& item : value) rein_in(item);
  }
  if constexpr (std::is_same_v<T, Compile>) value.cache_dir.reset();
  if constexpr (std::is_same_v<T, Round>) value.yardstick = false;
}

void serve_requests(const std::string& input) {
  Conversation worker;
  for_each_message<Requests>(input, [&](auto request) {
    rein_in(request);
    worker.failure_of(request);
  });
}

Seeds conversations() {
  const Step step = Conversation::step();
  const Round round{.duration = 100us, .most_runs = 3, .lead_in = 1};
  const StressJob job{.cases = {{{step}, {step.inputs}}}, .declared = infos_of(step.inputs)};
  const Decoder decoder = Conversation::decoder();
  const auto of = [](const auto&... each) { return messages<Requests>(each...); };
  return {
      of(Greet{}, Probe{}, Open{}, Load{}, Compile{}, Explain{}, Infer{{step}}, ReadOutputs{}, ReadIntermediates{},
         TakeProfile{}, ReadMemory{}, Evict{}, Unload{}, ListEnergySources{}, ReadEnergy{}),
      of(Bind{{step, step}}, TimeSequential{.round = round, .check_every = 1}, TimeCycling{round}, TimeCopies{},
         TimeDenormals{}),
      of(Bind{{step}}, StartRequestThreads{2}, TimeConcurrent{round}, TimeAtRate{round, 1e4}, NextPart{}),
      of(StartDecoder{decoder}, ReadLogits{{1, 2}}, BeginGeneration{{1}, {2}, {3}}, TimeTokens{round}, ReadTokens{}),
      of(QuietRun{job}, Stress{.workload = job, .runners = 2, .compilers = 1, .novel = true, .timeout = 199us},
         ReadStatus{true}, ReadStatus{.stop = true})};
}

using FileOrders = std::tuple<agent::Lock, agent::List, agent::Write, agent::Keep, agent::Remove, agent::Clean>;

void store_files(const std::string& input) {
  const Path folder = saved("device", "").parent_path() / "agent";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  write_file(folder / "nndyno-agent", "");
  write_file(folder / "theirs", "");
  // Its first two characters choose among a few files and folders.
  const auto confine = [&](std::string& path) {
    Path inside = folder / "nndyno-files";
    for (const unsigned char letter : path.substr(0, 2)) inside /= std::to_string(letter % 3);
    path = inside;
  };
  worker::FileStore store(folder / "nndyno-agent");
  for_each_message<FileOrders>(input, [&](auto&& order) {
    if constexpr (requires { order.folder; }) confine(order.folder);
    if constexpr (requires { order.path; }) confine(order.path);
    if constexpr (requires { order.copy_of; }) {
      if (order.copy_of) confine(*order.copy_of);
      order.durable = false;
    }
    try {
      store.handle(order);
    } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch): the agent reports these
    }
    must(std::filesystem::exists(folder / "theirs"), "a file that is not ours is gone");
  });
}

Seeds store_seeds() {
  using namespace agent;
  return {messages<FileOrders>(Lock{}, List{"a"}, Write{0, Bytes(3)}, Write{3, Bytes(1)}, Keep{"ab"}, Keep{"b", "ab"},
                               Remove{"a"}, Clean{})};
}

const Register kHandlers("handlers", {serve_requests, conversations});
const Register kFileStore("file-store", {store_files, store_seeds});

}  // namespace
}  // namespace nndyno::fuzz

// A runtime stays open for as long as its worker lives, and here many workers share a process.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:LoadedRuntime::LoadedRuntime"; }
