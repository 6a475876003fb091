#include <fmt/format.h>

#include <array>
#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/language/language_job.h"
#include "nndyno/engine/parts/find.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/timing/generations.h"
#include "nndyno/engine/timing/options.h"
#include "nndyno/measure/bench/sweep.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/gate/gate.h"
#include "nndyno/measure/generate/parts.h"

namespace nndyno {
namespace {

// A sweep of the depth or of the prompt's length is another spelling of that flag.
void take_sweep(std::vector<Variation>& sweeps, const std::string& key, std::vector<std::int64_t>& values) {
  const auto sweep = std::ranges::find(sweeps, key, &Variation::key);
  if (sweep != sweeps.end()) {
    require(values.empty(), fmt::format("--sweep {0}: --{0} sets that too", key));
    require(!sweep->values.empty(), fmt::format("--sweep takes KEY=VALUE,VALUE..., like {}=16,64", key));
    for (const std::string& value : sweep->values) values.push_back(parse_integer(value).value_or(-1));
    sweeps.erase(sweep);
  }
  const std::int64_t least = key == "depth" ? 0 : 1;
  for (const std::int64_t value : values)
    require(value >= least && value <= kMostTokens,
            fmt::format("--{} takes numbers from {} to {}", key, least, kMostTokens));
  require(std::set(values.begin(), values.end()).size() == values.size(), fmt::format("--{} has a value twice", key));
}

GenerateOptions settled_generation(GenerateOptions options) {
  check_timing(options.timing);
  require(!options.timing.sustain, "--sustain is for bench");
  check_gate(options.gate, options.timing, "generate");
  take_sweep(options.sweeps, "depth", options.depths);
  take_sweep(options.sweeps, "prompt-tokens", options.prompt_tokens);
  const std::array prompts{options.prompt.has_value(), options.prompt_ids.has_value(), !options.prompt_tokens.empty()};
  require(std::ranges::count(prompts, true) <= 1, "give only one of --prompt, --prompt-ids and --prompt-tokens");
  require(options.inputs.files.empty() || std::ranges::count(prompts, true) == 0, "give --input or a prompt, not both");
  check_lengths(options.new_tokens.value_or(1), options.capacity);
  if (options.depths.empty()) options.depths = {0};
  require(options.depths.size() * std::max<std::size_t>(options.prompt_tokens.size(), 1) <= 100,
          "the depths and prompts multiply to more than 100 points");
  check_variations({.timing = options.timing, .sweeps = options.sweeps});
  return options;
}

class Generate {
 public:
  Generate(const GenerateOptions& options, Device& device)
      : options_(options), device_(device), gate_(options.gate, device_) {}

  Document run() {
    Document document = begin_document("generate", device_, options_.device);
    jobs_ = plan();
    record_options(document);
    spread();
    for (Job& job : jobs_) lengths_[place_of(job)].group = gate_.group_of(job, lengths_[place_of(job)].group);
    gate_.check_pairs();
    if (!jobs_.empty()) time(document);
    gate_.add_left_out(jobs_);
    finish_document(document, jobs_, device_);
    gate_.judge(document, jobs_);
    return document;
  }

 private:
  std::vector<Job> plan() {
    const PartOptions parts{samples_.inputs(), options_.new_tokens};
    std::vector<ModelPtr> models;
    if (may_hold_whole_models(options_.models, device_))
      models = find_whole_models(options_.models, options_.targets, parts, device_);
    in_parts_ = std::ranges::any_of(models, [](const ModelPtr& model) { return model->parts != nullptr; });
    if (!in_parts_) models = find_decoders(options_.models, device_, {options_.targets, device_});
    check_kinds(models);
    return plan_jobs(gate_.models_to_run(models, {options_.models, options_.targets, options_.tokenizer}),
                     options_.targets, device_);
  }

  void check_kinds(const std::vector<ModelPtr>& models) const {
    const InputOptions& own = options_.inputs;
    require(in_parts_ || (own.files.empty() && !own.count && !own.decoding.language && own.text.columns.empty()),
            "--input, --input-count, --text-column and --language are for an encoder with its decoder; give a language "
            "model a --prompt");
    if (!in_parts_) return;
    for (const ModelPtr& model : models)
      require(model->parts || model->error,
              model->record.source + " is no encoder with its decoder, as the others are; time it apart");
    require(options_.depths == std::vector<std::int64_t>{0} && !options_.capacity && options_.prompt_tokens.size() < 2,
            "--depth, --capacity and several --prompt-tokens cannot apply to an encoder with its decoder");
  }

  void time(Document& document) {
    if (!in_parts_) return time_generations(document, jobs_, lengths_, generations(), device_);
    InputOptions inputs = samples_.inputs();
    if (!options_.prompt_tokens.empty()) inputs.shapes["input_ids"] = {1, options_.prompt_tokens.front()};
    std::vector<std::string> groups(lengths_.size());
    std::ranges::transform(lengths_, groups.begin(), &Lengths::group);
    time_whole_models(document, jobs_, groups, options_, inputs, generations().extras, device_);
  }

  Generations generations() const {
    return {.timing = options_.timing,
            .prompt = options_.prompt,
            .prompt_ids = options_.prompt_ids,
            .new_tokens = options_.new_tokens.value_or(kUsualNewTokens),
            .capacity = options_.capacity,
            .tokenizer = options_.tokenizer,
            .seed = options_.seed,
            .cold_start = options_.cold_start,
            .whole_cache = any_on(Aspect::memory, gate_.limits()),
            .too_large = memory_test_of(gate_.limits()),
            // The margin holds the first token too, which the scheduler does not see.
            .extras = {options_.yardstick, gate_.compares(), {gate_.has_limits(), {}, gate_.awaited().bounds_ns}}};
  }

  std::size_t place_of(const Job& job) const { return &job - jobs_.data(); }

  void record_options(Document& document) const {
    InputOptions inputs = options_.inputs;
    std::tie(inputs.seed, inputs.text.tokenizer) = std::tie(options_.seed, options_.tokenizer);
    if (options_.prompt_ids) inputs.files.push_back({"prompt_ids", *options_.prompt_ids});
    record_inputs(document, inputs);
    Settings& settings = document.settings;
    record_timing(settings, options_.timing);
    record_variations(settings, {.sweeps = options_.sweeps});
    if (options_.prompt) settings["prompt"] = *options_.prompt;
    if (options_.cold_start) settings["cold_start"] = "true";
    if (options_.new_tokens || !in_parts_)
      settings["new_tokens"] = std::to_string(options_.new_tokens.value_or(kUsualNewTokens));
  }

  // A result for each point of the sweeps, at each depth and each length of the prompt.
  void spread() {
    const std::vector<Conditions> swept =
        spread_jobs(jobs_, {.timing = options_.timing, .sweeps = options_.sweeps}, device_);
    const std::vector<Job> plain = std::exchange(jobs_, {});
    for (std::size_t i = 0; i < plain.size(); ++i) {
      require(!swept[i].traffic.any() && (swept[i].inputs.empty() || swept[i].inputs.front().label.empty()),
              "here --sweep takes an option of the targets, depth or prompt-tokens");
      if (!plain[i].runnable()) {
        jobs_.push_back(plain[i]);
        lengths_.emplace_back();
        continue;
      }
      for (const std::int64_t length :
           options_.prompt_tokens.empty() ? std::vector{kUsualPrompt} : options_.prompt_tokens) {
        for (const std::int64_t depth : options_.depths)
          add_point(plain[i], {depth, length, fmt::format("{} {} {}", swept[i].group, length, depth)});
      }
    }
  }

  void add_point(const Job& plain, const Lengths& lengths) {
    Result& result = jobs_.emplace_back(plain).result;
    lengths_.push_back(lengths);
    Settings values;
    if (options_.prompt_tokens.size() > 1) values["prompt-tokens"] = std::to_string(lengths.prompt_tokens);
    if (options_.depths != std::vector<std::int64_t>{0}) values["depth"] = std::to_string(lengths.depth);
    if (values.empty()) return;
    if (!result.point) result.point = Point{result.name, result.target};
    std::vector<std::string> parts;
    for (const auto& [key, value] : values) parts.push_back(fmt::format("{}={}", key, value));
    result.name += " [" + join(parts, " ") + "]";
    result.point->values.merge(values);
  }

  const GenerateOptions& options_;
  Device& device_;
  Gate gate_;
  EncoderSamples samples_{options_};
  bool in_parts_ = false;
  std::vector<Job> jobs_;
  std::vector<Lengths> lengths_;  // of each job
};

}  // namespace

Document generate(const GenerateOptions& options) {
  return on_each_device(settled_generation(options), [](const GenerateOptions& own) {
    Device device(own.device);
    return Generate(own, device).run();
  });
}

}  // namespace nndyno
