#include "nndyno/measure/generate.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/language/text_codec.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/timing/cold_start.h"
#include "nndyno/engine/timing/paired.h"
#include "nndyno/measure/bench/sweep.h"
#include "nndyno/measure/gate/gate.h"
#include "nndyno/engine/timing/generating_job.h"
#include "nndyno/measure/planned.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

constexpr std::int64_t kUsualPrompt = 128;
constexpr std::int64_t kMostTokens = 1 << 20;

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
  check_gate(options.gate, options.timing, "generate");
  take_sweep(options.sweeps, "depth", options.depths);
  take_sweep(options.sweeps, "prompt-tokens", options.prompt_tokens);
  const std::array prompts{options.prompt.has_value(), options.prompt_ids.has_value(), !options.prompt_tokens.empty()};
  require(std::ranges::count(prompts, true) <= 1, "give only one of --prompt, --prompt-ids and --prompt-tokens");
  require(options.new_tokens >= 1 && options.new_tokens <= kMostTokens,
          fmt::format("--new-tokens must be from 1 to {}", kMostTokens));
  require(options.capacity.value_or(1) <= 3 * kMostTokens,
          fmt::format("--capacity must be at most {}", 3 * kMostTokens));
  if (options.depths.empty()) options.depths = {0};
  if (options.prompt_tokens.empty()) options.prompt_tokens = {kUsualPrompt};
  require(options.depths.size() * options.prompt_tokens.size() <= 100,
          "the depths and prompts multiply to more than 100 points");
  check_variations({.timing = options.timing, .sweeps = options.sweeps});
  return options;
}

class Generate {
 public:
  Generate(const GenerateOptions& options, Device& device)
      : options_(options), device_(device), gate_(options.gate, device_) {}

  Document run(std::optional<std::vector<Job>> planned = std::nullopt) {
    Document document = begin_document("generate", device_, options_.device);
    record_options(document);
    const bool judged_by_caller = planned.has_value();
    jobs_ = planned ? std::move(*planned) : plan();
    spread();
    for (Job& job : jobs_) settings_[place_of(job)].group = gate_.group_of(job, settings_[place_of(job)].group);
    gate_.check_pairs();
    if (!jobs_.empty()) measure(document);
    gate_.add_left_out(jobs_);
    finish_document(document, jobs_, device_);
    if (!judged_by_caller) gate_.judge(document, jobs_);
    return document;
  }

 private:
  std::vector<Job> plan() {
    const std::vector<ModelPtr> models = find_decoders(options_.models, device_, {options_.targets, device_});
    return plan_jobs(gate_.models_to_run(models, {options_.models, options_.targets, options_.tokenizer}),
                     options_.targets, device_);
  }

  void measure(Document& document) {
    const std::vector<LanguageJob> decoders = language_jobs(jobs_, device_);
    const auto codecs = codecs_of(decoders, options_.tokenizer, device_);
    for (const auto& [job, convention] : decoders)
      vocabulary_ = std::min(vocabulary_, convention.vocabulary.value_or(256));
    std::vector<Script> scripts(jobs_.size());
    for (std::size_t i = 0; i < decoders.size(); ++i)
      scripts[place_of(*decoders[i].job)] = script_for(decoders[i], decoders, codecs[i].get());

    std::vector<GeneratingJob> timed;
    timed.reserve(jobs_.size());
    for (Job& job : jobs_) timed.emplace_back(job, scripts[place_of(job)], options_.timing, device_);
    PairedOutcome outcome =
        time_in_pairs(timed, options_.timing, device_, document.devices.front().before, options_.seed);
    document.stop = outcome.stop;
    std::ranges::move(outcome.warnings, std::back_inserter(document.warnings));
    for (const GeneratingJob& job : timed) {
      Result& result = job.job().result;
      if (!result.generation) result.comparison.reset();
      if (result.comparison) compare(timed.at(result.comparison->baseline), job);
    }
    for (std::size_t i = 0; i < decoders.size(); ++i) {
      Job& job = *decoders[i].job;
      if (job.result.generation && limits_memory())
        count_whole_cache(job.result, scripts[place_of(job)].decoder.capacity);
      conclude(job.result, codecs[i].get());
    }
    if (options_.cold_start)
      time_cold_starts(jobs_, device_, [&](Job& job) { return time_first_token(job, scripts[place_of(job)]); });
  }

  // With an empty cache, whatever the depth.
  Duration time_first_token(Job& job, const Script& script) {
    DecoderSession session(device_, job, script.decoder);
    session.worker().call(protocol::BeginGeneration{.prompt = script.prompt});
    return session.load_time() + session.compile_time() + session.started().time +
           session.worker().call(protocol::TimeTokens{{.most_runs = 1}}).samples.at(0);
  }

  struct Setting {
    std::int64_t depth = 0;
    std::int64_t prompt_tokens = 0;
    std::string group;
  };

  std::size_t place_of(const Job& job) const { return &job - jobs_.data(); }

  void record_options(Document& document) const {
    InputOptions inputs{.seed = options_.seed, .text = {options_.tokenizer}};
    if (options_.prompt_ids) inputs.files.push_back({"prompt_ids", *options_.prompt_ids});
    record_inputs(document, inputs);
    Settings& settings = document.settings;
    record_timing(settings, options_.timing);
    record_variations(settings, {.sweeps = options_.sweeps});
    if (options_.prompt) settings["prompt"] = *options_.prompt;
    if (options_.cold_start) settings["cold_start"] = "true";
    settings["new_tokens"] = std::to_string(options_.new_tokens);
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
        settings_.emplace_back();
        continue;
      }
      for (const std::int64_t length : options_.prompt_tokens) {
        for (const std::int64_t depth : options_.depths)
          add_point(plain[i], {depth, length, fmt::format("{} {} {}", swept[i].group, length, depth)});
      }
    }
  }

  void add_point(const Job& plain, const Setting& setting) {
    Result& result = jobs_.emplace_back(plain).result;
    settings_.push_back(setting);
    Settings values;
    if (options_.prompt_tokens.size() > 1) values["prompt-tokens"] = std::to_string(setting.prompt_tokens);
    if (options_.depths != std::vector<std::int64_t>{0}) values["depth"] = std::to_string(setting.depth);
    if (values.empty()) return;
    if (!result.point) result.point = Point{result.name, result.target};
    std::vector<std::string> parts;
    for (const auto& [key, value] : values) parts.push_back(fmt::format("{}={}", key, value));
    result.name += " [" + join(parts, " ") + "]";
    result.point->values.merge(values);
  }

  TokenIds prompt_for(const Job& job, const TextCodec* codec) {
    if (options_.prompt_ids) {
      std::vector<TokenIds> rows = read_token_ids(*options_.prompt_ids);
      require(rows.size() == 1, fmt::format("{} holds {} prompts; give one", *options_.prompt_ids, rows.size()));
      return std::move(rows.front());
    }
    if (!options_.prompt) return seeded_tokens(settings_[place_of(job)].prompt_tokens, vocabulary_, options_.seed);
    if (codec == nullptr) throw no_tokenizer(job);
    const auto [place, fresh] = prompts_.try_emplace(codec);
    if (fresh) place->second = codec->tokens_of(*options_.prompt);
    require(!place->second.empty(), "--prompt gives no token");
    return place->second;
  }

  // A cache whose size is open gets that of a peer whose size is fixed, so that both do the same work.
  std::int64_t peer_capacity(const LanguageJob& decoder, const std::vector<LanguageJob>& decoders) const {
    const auto peer = std::ranges::find_if(decoders, [&](const LanguageJob& other) {
      return other.convention.fixed_capacity &&
             settings_[place_of(*other.job)].group == settings_[place_of(*decoder.job)].group;
    });
    if (peer == decoders.end()) return 0;
    return std::min(peer->convention.context.value_or(0), decoder.convention.context.value_or(INT64_MAX));
  }

  bool limits_memory() const {
    return gate_.limits_figure("peak_bytes") || gate_.limits_figure("peak_memory_bytes") ||
           gate_.limits_figure("kv_cache_bytes");
  }

  // A limit on memory must hold for as long a text as the application allows.
  std::int64_t length_for_limit(const Convention& convention) const {
    return limits_memory() ? std::min(convention.max_length.value_or(0), convention.context.value_or(INT64_MAX)) : 0;
  }

  // A cache that grows was measured at the generation's own length. To fill it could take hours, so the rest is added.
  static void count_whole_cache(Result& result, std::int64_t capacity) {
    Generation& generation = *result.generation;
    const std::int64_t length = generation.depth + generation.prompt_tokens + generation.new_tokens - 1;
    if (generation.capacity || generation.cache == CachePlace::none || capacity <= length + 1) return;
    if (!generation.kv_cache_bytes) {
      result.warnings.push_back(
          {Doubt::uncounted_cache,
           fmt::format("its cache may grow to {} tokens, and its size is unknown; fill it with --depth, "
                       "or lower --capacity",
                       capacity)});
      return;
    }
    const std::int64_t growth = *generation.kv_cache_bytes / length * (capacity - length);
    const std::int64_t more = growth * (generation.cache == CachePlace::fed_back ? 2 : 1);  // the past and the present
    generation.capacity = capacity;
    *generation.kv_cache_bytes += growth;
    generation.peak_memory_bytes += static_cast<double>(more);
    generation.intervals.erase("peak_memory_bytes");
    if (result.costs && result.costs->memory) result.costs->memory->peak_bytes += more;
  }

  Script script_for(const LanguageJob& decoder, const std::vector<LanguageJob>& decoders, const TextCodec* codec) {
    const auto& [job, convention] = decoder;
    const Setting& setting = settings_[place_of(*job)];
    Script script{.history = seeded_tokens(setting.depth, vocabulary_, ~options_.seed),
                  .prompt = prompt_for(*job, codec),
                  .new_tokens = options_.new_tokens,
                  .group = setting.group,
                  .extras = {.yardstick = options_.yardstick, .net_ratios = gate_.compares()}};
    // After a prompt that means nothing, a model repeats one token. A mixture of experts would then use only a few.
    if (!options_.prompt && !options_.prompt_ids)
      script.forced = seeded_tokens(options_.new_tokens - 1, vocabulary_, options_.seed + 1);
    require_tokens(*job, convention, script.prompt);
    if (options_.prompt) warn_of_misfit(decoder, *codec);
    const std::int64_t needed = setting.depth + std::ssize(script.prompt) + options_.new_tokens;
    require_room(
        *job, convention, needed,
        fmt::format("a depth of {}, a prompt of {} and {} new tokens need", setting.depth, script.prompt.size(),
                    options_.new_tokens),
        setting.depth > 0 ? "lower --depth, --prompt-tokens or --new-tokens" : "lower --prompt-tokens or --new-tokens");
    const std::int64_t capacity =
        options_.capacity.value_or(std::max({needed, peer_capacity(decoder, decoders), length_for_limit(convention)}));
    require(capacity >= needed,
            fmt::format("--capacity is {}, and the depth, the prompt and the new tokens need {}", capacity, needed));
    require_room(*job, convention, capacity, "--capacity is", "lower it");
    script.decoder = decoder_of(convention, capacity);
    return script;
  }

  void compare(const GeneratingJob& baseline, const GeneratingJob& other) const {
    Result& result = other.job().result;
    const Generation& theirs = baseline.job().result.generation.value();
    Generation& ours = *result.generation;
    if (ours.capacity && theirs.capacity && ours.capacity != theirs.capacity) {
      result.warnings.push_back(
          {Doubt::mixed_capacity,
           fmt::format("its cache holds {} tokens and the baseline's {}, and a larger one can be slower at any depth",
                       *ours.capacity, *theirs.capacity),
           {{"capacity", *ours.capacity}, {"baseline", *theirs.capacity}}});
    }
    if (ours.prompt != theirs.prompt) {
      result.warnings.push_back(
          {Doubt::mixed_prompts,
           fmt::format("its tokeniser cuts the prompt into {} tokens, which are not the baseline's {}",
                       ours.prompt_tokens, theirs.prompt_tokens)});
    } else if (!ours.tokens.empty() && !theirs.tokens.empty()) {
      ours.shared_tokens = std::ranges::mismatch(ours.tokens, theirs.tokens).in1 - ours.tokens.begin();
    }
    if (const auto ratio = paired_ratio(baseline.first_tokens(), other.first_tokens()))
      ours.first_token_comparison = comparison_of(*ratio, options_.timing.margin, result.comparison->baseline);
  }

  void conclude(Result& result, const TextCodec* codec) const {
    if (!result.generation) return;
    if (const auto& capacity = result.generation->capacity; options_.capacity && capacity != options_.capacity) {
      result.warnings.push_back(
          {Doubt::capacity_unused, capacity ? fmt::format("despite --capacity, its cache holds {} tokens", *capacity)
                                            : "--capacity cannot apply, since it has no cache of a fixed size"});
    }
    try {
      if (codec != nullptr && !device_.observer().interrupted())
        result.generation->text = codec->text_of(result.generation->tokens);
    } catch (const Error& error) {
      result.warnings.push_back({Doubt::no_text, fmt::format("its tokens cannot be shown as text: {}", error.what())});
    }
  }

  const GenerateOptions& options_;
  Device& device_;
  Gate gate_;
  std::vector<Job> jobs_;
  std::vector<Setting> settings_;        // of each job
  std::int64_t vocabulary_ = INT64_MAX;  // that every model has
  std::map<const TextCodec*, TokenIds> prompts_;
};

}  // namespace

Document generate_jobs(const GenerateOptions& options, std::vector<Job> jobs, Device& device) {
  const GenerateOptions settled = settled_generation(options);
  return Generate(settled, device).run(std::move(jobs));
}

Document generate(const GenerateOptions& options) {
  return on_each_device(settled_generation(options), [](const GenerateOptions& own) {
    Device device(own.device);
    return Generate(own, device).run();
  });
}

}  // namespace nndyno
