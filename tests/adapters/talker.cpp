// A language model with known timings and planted faults, for a file named *.talk. After token T at position P, its
// logits are 0 but for token (5 T + P + `shift`) % 97, whose logit is `height`.
#include <cmath>
#include <fstream>
#include <thread>
#include <utility>

#include "nndyno/adapter/implement.h"
#include "nndyno/core/duration.h"

namespace {

using namespace nndyno;
using namespace nndyno::adapter;

constexpr std::int64_t kVocabulary = 97;

const std::vector<Choice> kTalkerOptions{
    {"sleep", "how long each token that it computes takes"},
    {"per_position", "and how much longer for each token before it"},
    {"cooling", "how many runs it takes for 20 ms more to fall to none"},
    {"once", "the position whose first run takes a second longer"},
    {"stall", "the run, counting from 1, that does"},
    {"remember", "it skips the tokens that it has computed at the same positions"},
    {"capacity", "what it says that its cache holds"},
    {"shift", "see above; it applies from the position `from`"},
    {"from", "see shift"},
    {"height", "see above (default 2)"},
    {"fault", "mute, empty or nan, from the run `at`"},
    {"at", "see fault"},
    {"log", "a file that gets a line for each run: the first position, how many tokens it computed, and the tokens"},
    {"energy", "a file of microjoules, to which each token adds 1000"},
};

class Talker : public Model {
 public:
  explicit Talker(LoadRequest request) : request_(std::move(request)) {}

  void compile(const CompileRequest& /*request*/) override {}

  InForce in_force() override {
    InForce in_force{.accelerator = "cpu", .precision = "float32", .delegation = Delegation::full};
    if (const auto capacity = request_.text("capacity")) in_force.settings["capacity"] = *capacity;
    return in_force;
  }

  std::vector<TensorInfo> inputs() override {
    return {{.name = "tokens", .dtype = DType::int64, .shape = {1, kDynamic}},
            {.name = "input_pos", .dtype = DType::int64, .shape = {1}}};
  }
  std::vector<TensorInfo> outputs() override {
    return {{.name = "logits", .dtype = DType::float32, .shape = {1, kDynamic, kVocabulary}}};
  }

  void write_inputs(Inputs inputs) override {
    const auto* tokens = static_cast<const std::int64_t*>(inputs[0]->data);
    tokens_.assign(tokens, tokens + inputs[0]->dims[1]);
    start_ = *static_cast<const std::int64_t*>(inputs[1]->data);
  }

  void run() override {
    using namespace std::chrono_literals;
    ++runs_;
    if (start_ > std::ssize(cache_)) throw bad_input("a token is missing from the cache");
    std::int64_t computed = std::ssize(tokens_);
    if (request_.text("remember"))
      computed = tokens_.end() - std::ranges::mismatch(tokens_, std::span(cache_).subspan(start_)).in1;
    cache_.resize(start_);
    cache_.insert(cache_.end(), tokens_.begin(), tokens_.end());

    Duration time = computed * (duration("sleep") + start_ * duration("per_position"));
    if (const std::int64_t cooling = count("cooling"); runs_ < cooling)
      time += Duration(20ms) * (cooling - runs_) / cooling;
    if (runs_ == count("stall") || (start_ == request_.integer("once") && !std::exchange(been_there_, true)))
      time += 1s;
    std::this_thread::sleep_for(time);
    if (const auto path = request_.text("log")) {
      std::ofstream log(*path, std::ios::app);
      log << start_ << ' ' << computed;
      for (const std::int64_t token : tokens_) log << ' ' << token;
      log << '\n';
    }
    if (const auto path = request_.text("energy")) spend(*path, 1000 * computed);
  }

  void read_outputs(const NndynoSink& sink) override {
    const std::string fault = runs_ >= count("at") ? request_.text("fault").value_or("") : "";
    if (fault == "mute") return;
    const std::int64_t rows = fault == "empty" ? 0 : std::ssize(tokens_);
    std::vector<float> logits(rows * kVocabulary);
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t shift = start_ + row >= count("from") ? count("shift") : 0;
      logits[row * kVocabulary + (5 * tokens_[row] + start_ + row + shift) % kVocabulary] =
          fault == "nan" ? NAN : static_cast<float>(request_.integer("height").value_or(2));
    }
    send(sink, {.name = "logits", .dtype = DType::float32, .shape = {1, rows, kVocabulary}},
         std::as_bytes(std::span(logits)));
  }

 private:
  Duration duration(const std::string& key) const { return parse_duration(request_.text(key).value_or("0")); }
  std::int64_t count(const std::string& key) const { return request_.integer(key).value_or(0); }

  // By rename, since the file is read meanwhile.
  static void spend(const std::string& path, std::int64_t microjoules) {
    std::int64_t spent = 0;
    std::ifstream(path) >> spent;
    std::ofstream(path + ".new") << spent + microjoules;
    std::rename((path + ".new").c_str(), path.c_str());
  }

  LoadRequest request_;
  std::vector<std::int64_t> tokens_;
  std::vector<std::int64_t> cache_;
  std::int64_t start_ = 0;
  std::int64_t runs_ = 0;
  bool been_there_ = false;
};

class TalkerRuntime : public Runtime {
 public:
  explicit TalkerRuntime(const std::string& /*location*/) {}

  RuntimeInfo describe() override {
    return {.name = "talker",
            .version = "1",
            .formats = {"talk"},
            .accelerators = {{"cpu", "no real one"}},
            .options = kTalkerOptions};
  }
  std::unique_ptr<Model> load(const LoadRequest& request) override { return std::make_unique<Talker>(request); }
};

}  // namespace

NNDYNO_EXPORT_ADAPTER(TalkerRuntime)
