#include "nndyno/measure/generate/parts.h"

#include <fmt/format.h>

#include "nndyno/engine/facts.h"
#include "nndyno/engine/timing/cold_start.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/fields_json.h"
#include "nndyno/tasks/transcribe/reader.h"

namespace nndyno {

EncoderSamples::EncoderSamples(const GenerateOptions& options) : inputs_(options.inputs) {
  inputs_.seed = options.seed;
  if (options.tokenizer) inputs_.text.tokenizer = options.tokenizer;
  if (options.prompt_ids) inputs_.files.push_back({"input_ids", *options.prompt_ids});
  if (!options.prompt) return;
  const Path file = folder_.emplace().path() / "prompt.jsonl";
  write_file(file, Json{{"text", *options.prompt}}.dump(-1, ' ', false, Json::error_handler_t::replace));
  inputs_.files.push_back({"", file});
}

void time_whole_models(Document& document, std::vector<Job>& jobs, const std::vector<std::string>& groups,
                       const GenerateOptions& options, const InputOptions& inputs, const RoundExtras& extras,
                       Device& device) {
  std::vector<Conditions> conditions;
  for (const Job& job : jobs) {
    conditions.push_back({.inputs = {{"", inputs}}, .group = groups[conditions.size()], .family = job.model.get()});
    for (const Job& peer : jobs) conditions.back().peers.push_back(&peer);
  }
  std::map<const Job*, std::vector<Tensor>> answers;
  const auto keep = [&](Job& job, std::size_t /*step*/, std::size_t /*run*/, std::vector<Tensor> outputs) {
    answers[&job] = std::move(outputs);
    return false;
  };
  TimedSamples samples(jobs, conditions, {.timing = options.timing, .extras = extras, .on_answer = keep}, device);
  samples.time(document, options.seed);
  if (options.cold_start) time_cold_starts(jobs, device, [&](Job& job) { return samples.time_first_answer(job); });
  for (Job& job : jobs) try {
      if (!job.result.parts || inputs.files.empty()) continue;
      const TextReader read = token_reader(job.model->parts, facts_of(job, conditions.front().peers), inputs, false);
      job.result.parts->text = read(answers.at(&job)).text;
    } catch (const Error& error) {
      job.result.warnings.push_back(
          {Doubt::no_text, fmt::format("its tokens cannot be shown as text: {}", error.what())});
    }
}

}  // namespace nndyno
