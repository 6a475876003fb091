#include "nndyno/engine/timing/generations.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/engine/language/text_codec.h"
#include "nndyno/engine/timing/cold_start.h"
#include "nndyno/engine/timing/generating_job.h"
#include "nndyno/engine/timing/whole_text.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

class TimedGenerations {
 public:
  TimedGenerations(std::vector<Job>& jobs, const std::vector<Lengths>& lengths, const Generations& options,
                   Device& device)
      : jobs_(jobs), lengths_(lengths), options_(options), device_(device) {}

  void time(Document& document) {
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
      if (job.result.generation && options_.whole_cache)
        count_whole_text(job, scripts[place_of(job)], options_.too_large, device_);
      conclude(job.result, codecs[i].get());
    }
    if (options_.cold_start)
      time_cold_starts(jobs_, device_, [&](Job& job) { return time_first_token(job, scripts[place_of(job)]); });
  }

 private:
  std::size_t place_of(const Job& job) const { return &job - jobs_.data(); }

  // With an empty cache, whatever the depth.
  Duration time_first_token(Job& job, const Script& script) {
    DecoderSession session(device_, job, script.decoder);
    session.worker().call(protocol::BeginGeneration{.prompt = script.prompt});
    return session.load_time() + session.compile_time() + session.started().time +
           session.worker().call(protocol::TimeTokens{{.most_runs = 1}}).samples.at(0);
  }

  TokenIds prompt_for(const Job& job, const TextCodec* codec) {
    if (options_.prompt_ids) {
      std::vector<TokenIds> rows = read_token_ids(*options_.prompt_ids);
      require(rows.size() == 1, fmt::format("{} holds {} prompts; give one", *options_.prompt_ids, rows.size()));
      return std::move(rows.front());
    }
    if (!options_.prompt) return seeded_tokens(lengths_[place_of(job)].prompt_tokens, vocabulary_, options_.seed);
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
             lengths_[place_of(*other.job)].group == lengths_[place_of(*decoder.job)].group;
    });
    if (peer == decoders.end()) return 0;
    return std::min(peer->convention.context.value_or(0), decoder.convention.context.value_or(INT64_MAX));
  }

  std::int64_t whole_length(const Convention& convention) const {
    return options_.whole_cache ? std::min(convention.max_length.value_or(0), convention.context.value_or(INT64_MAX))
                                : 0;
  }

  Script script_for(const LanguageJob& decoder, const std::vector<LanguageJob>& decoders, const TextCodec* codec) {
    const auto& [job, convention] = decoder;
    const Lengths& lengths = lengths_[place_of(*job)];
    Script script{.history = seeded_tokens(lengths.depth, vocabulary_, ~options_.seed),
                  .prompt = prompt_for(*job, codec),
                  .new_tokens = options_.new_tokens,
                  .group = lengths.group,
                  .extras = options_.extras};
    // After a prompt that means nothing, a model repeats one token. A mixture of experts would then use only a few.
    if (!options_.prompt && !options_.prompt_ids)
      script.forced = seeded_tokens(options_.new_tokens - 1, vocabulary_, options_.seed + 1);
    require_tokens(*job, convention, script.prompt);
    if (options_.prompt) warn_of_misfit(decoder, *codec);
    const std::int64_t needed = lengths.depth + std::ssize(script.prompt) + options_.new_tokens;
    require_room(
        *job, convention, needed,
        fmt::format("a depth of {}, a prompt of {} and {} new tokens need", lengths.depth, script.prompt.size(),
                    options_.new_tokens),
        lengths.depth > 0 ? "lower --depth, --prompt-tokens or --new-tokens" : "lower --prompt-tokens or --new-tokens");
    const std::int64_t capacity =
        options_.capacity.value_or(std::max({needed, peer_capacity(decoder, decoders), whole_length(convention)}));
    require(capacity >= needed,
            fmt::format("--capacity is {}, and the depth, the prompt and the new tokens need {}", capacity, needed));
    require_room(*job, convention, capacity, "--capacity is", "lower it");
    script.decoder = decoder_of(convention, capacity, job->target);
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

  std::vector<Job>& jobs_;
  const std::vector<Lengths>& lengths_;
  const Generations& options_;
  Device& device_;
  std::int64_t vocabulary_ = INT64_MAX;  // that every model has
  std::map<const TextCodec*, TokenIds> prompts_;
};

}  // namespace

void check_lengths(std::int64_t new_tokens, std::optional<std::int64_t> capacity) {
  require(new_tokens >= 1 && new_tokens <= kMostTokens, fmt::format("--new-tokens must be from 1 to {}", kMostTokens));
  require(capacity.value_or(1) <= 3 * kMostTokens, fmt::format("--capacity must be at most {}", 3 * kMostTokens));
}

void time_generations(Document& document, std::vector<Job>& jobs, const std::vector<Lengths>& lengths,
                      const Generations& options, Device& device) {
  TimedGenerations(jobs, lengths, options, device).time(document);
}

}  // namespace nndyno
