#include "nndyno/tasks/sample_task.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "nndyno/engine/facts.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/samples/image/preprocess.h"
#include "nndyno/samples/image/thumbnail.h"
#include "nndyno/samples/peer_sizes.h"
#include "nndyno/store/sha256.h"
#include "nndyno/store/utf8.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

Error nothing_readable(SampleKind kind, const std::string& first) {
  return bad_input(
      fmt::format("no {} could be read; the first: {}", kind == SampleKind::images ? "image" : "sample", first));
}

}  // namespace

Preprocess stretched(std::string_view preset) {
  Preprocess preprocess = preprocess_preset(preset);
  preprocess.framing = Framing::stretch;
  preprocess.crop = 1;
  return preprocess;
}

SampleTask::SampleTask(const Assignment& assignment, const std::optional<ImageSet>& images)
    : assignment_(assignment), inputs_(assignment.options.inputs) {
  SourceOptions how{.one_at_a_time = true, .label_column = options().label_column};
  if (images) {
    if (image_folder(options()).empty()) inputs_.files.insert(inputs_.files.begin(), {"", images->folder, true});
    how.listed = {images->folder, images->images};
    std::tie(left_out_, warnings_) = std::tie(images->left_out, images->warnings);
  }
  const Job* first = first_model();
  source_ = std::make_unique<SampleSource>(inputs_,
                                           first != nullptr ? declared_inputs(*first) : std::vector<TensorInfo>(), how);
  left_out_.add_unread(source_->passed_over());
  if (!task_kind(options().task).writes_words) warn_of_others(warnings_, source_->passed_over());
}

const Job* SampleTask::first_model() const {
  const auto first = std::ranges::find_if(assignment_.jobs, [](const Job& job) { return !job.model->error; });
  return first == assignment_.jobs.end() ? nullptr : &*first;
}

ModelFacts SampleTask::facts_of(const Job& job) const {
  std::vector<const Job*> peers;
  peers.reserve(assignment_.jobs.size());
  for (const Job& peer : assignment_.jobs) peers.push_back(&peer);
  ModelFacts facts = nndyno::facts_of(job, peers);
  facts.usual_side = task_kind(options().task).usual_side.value_or(facts.usual_side);
  if (!facts.window_seconds) facts.window_seconds = window_seconds_;
  return facts;
}

// By the outputs of its first run, which for a stream are those of one chunk.
std::optional<MadeAudio> SampleTask::made_audio_in(const Answer& answer) const {
  const auto [place, fresh] = made_audio_.try_emplace(&answer.job);
  if (!fresh) return place->second;
  const std::size_t job = &answer.job - assignment_.jobs.data();
  Result& result = assignment_.jobs[job].result;
  const auto made =
      made_audio(*result.inputs, *result.outputs, inputs_.audio, facts_of(answer.job), preparers_[job]->audio_rate());
  const auto kept = made ? find_by_name(result.outputs->at(made->output), infos_of(answer.outputs)) : std::nullopt;
  if (kept && !made->rate) result.warnings.push_back(unknown_rate_warning(answer.outputs[*kept].info));
  return place->second = kept ? std::optional(MadeAudio{*kept, made->rate}) : std::nullopt;
}

double SampleTask::seconds_of(const Answer& answer) const {
  const std::optional<MadeAudio> made = answer.sample.seconds > 0 ? std::nullopt : made_audio_in(answer);
  if (!made || !made->rate) return answer.sample.seconds;
  return static_cast<double>(element_count(answer.outputs.at(made->output).info.shape)) /
         static_cast<double>(*made->rate);
}

std::string SampleTask::name(std::size_t index) const {
  return source_->kind() == SampleKind::generated ? "the generated input" : source_->lead().name(index);
}

std::string SampleTask::caption(std::size_t index) const try {
  if (source_->kind() != SampleKind::text) return name(index);
  const std::string text = join(std::get<TextRow>(source_->lead().read(index).front().value).texts, " | ");
  return fmt::format("{}: {}", name(index), utf8_prefix(text, 80));
} catch (const Error&) {
  return name(index);
}

// In the order of their files.
std::vector<std::int32_t> SampleTask::chosen_samples() const {
  std::vector<std::int32_t> all = places_;
  if (all.empty()) {
    all.resize(source_->size());
    std::iota(all.begin(), all.end(), 0);
  }
  if (assignment_.withheld.repeats) {
    std::set<SampleKey> seen;
    std::erase_if(all, [&](std::int32_t place) { return !seen.insert(source_->contents(place)).second; });
  }
  if (!assignment_.withheld.fitted.empty()) {
    std::erase_if(all, [&](std::int32_t place) {
      return std::ranges::count(assignment_.withheld.fitted, source_->identity(place)) > 0;
    });
    require(!all.empty(), "every sample is the same as one that calibration used; give more that differ");
  }
  if (inputs_.count.value_or(INT64_MAX) >= std::ssize(all)) return all;
  std::vector<SampleKey> keys(all.size());
  std::ranges::transform(all, keys.begin(), [&](std::int32_t place) { return source_->key(place); });
  std::vector<std::int32_t> chosen;
  for (const std::uint32_t at : shuffled_order(keys, inputs_.seed)) {
    if (std::ssize(chosen) < inputs_.count) chosen.push_back(all[at]);
  }
  std::ranges::sort(chosen);
  return chosen;
}

// Those of the first sample that can be made ready.
Inputs SampleTask::first_inputs(const Preparer& preparer) const {
  constexpr int kMostRefused = 50;
  std::optional<Error> first_error;
  for (int i = 0, refused = 0;
       std::cmp_less(i, places_.empty() ? source_->size() : places_.size()) && refused < kMostRefused; ++i)
    try {
      const RawSample sample = source_->read(places_.empty() ? i : places_[i]);
      ++refused;
      return preparer.make(sample);
    } catch (const Error& error) {
      if (!first_error || refused == 1) first_error = error;
    }
  throw Error(*first_error);
}

std::vector<Subject*> SampleTask::start() {
  std::vector<Job>& jobs = assignment_.jobs;
  check_options(options(), has_truth(),
                std::ranges::count_if(jobs, [](const Job& job) { return job.result.status != Status::skipped; }));
  std::vector<Subject*> subjects;
  std::vector<const Preparer*> preparers;
  for (Job& job : jobs) {
    if (task_kind(options().task).against_first) warn_of_other_signatures(job);
    ModelSubject& subject = subjects_.emplace_back(job);
    std::unique_ptr<const Preparer>& preparer = preparers_.emplace_back();
    subject.attempt([&] { start(subject, preparer); });
    subjects.push_back(&subject);
    preparers.push_back(preparer.get());
  }
  refuse_idle_flags();
  feed_.emplace(*source_, chosen_samples(), std::move(preparers), std::bind_front(&SampleTask::add_truth, this),
                options().budget.has_value());
  return subjects;
}

void SampleTask::start(ModelSubject& subject, std::unique_ptr<const Preparer>& preparer) {
  Job& job = subject.job();
  Result& result = job.result;
  ModelFacts facts = facts_of(job);
  if (options().ovic) facts = {.usual_side = facts.usual_side};  // its rules hold, whatever a model says of itself
  const auto prepare = [&](const std::vector<TensorInfo>& declared) {
    return std::make_unique<const Preparer>(with_peer_sizes(declared, facts, inputs_), inputs_, *source_, facts);
  };
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    const bool fixed = !options().ovic && !source_->has(SampleKind::text) && !source_->has(SampleKind::audio) &&
                       source_->one_shape(/*but_images=*/true);
    const auto early = fixed ? prepare(declared) : nullptr;
    return early && !early->sizes_follow_images() ? infos_of(first_inputs(*early).tensors) : std::vector<TensorInfo>();
  };
  observer().progress("loading " + result.name);
  subject.open(std::make_shared<Session>(assignment_.device, job, SessionOptions{.shapes = shapes}));
  const std::vector<TensorInfo>& declared = subject.session().inputs();
  if (const auto breach = options().ovic ? ovic_input_problem(declared) : std::nullopt)
    return result.fail_check(*breach);
  if (options().output_name) subject.keep_output(*options().output_name);
  preparer = prepare(declared);
  require(preparer->batch() == 1,
          fmt::format("eval runs one sample at a time, and the model would take a batch of {}", preparer->batch()));
  Inputs first = first_inputs(*preparer);
  require(!has_truth() || first.guessed.empty(),
          fmt::format("an accuracy on made-up inputs would mean nothing, and no sample gives {}; set each with "
                      "--input NAME=FILE or --fill NAME=VALUES",
                      some_of(first.guessed)));
  if (const auto usual = first.frame ? usual_preprocess(*first.frame, first.tensors, subject) : std::nullopt) {
    facts.preprocess = usual;
    preparer = prepare(declared);
    first = first_inputs(*preparer);
  }
  std::ranges::copy(first.warnings, std::back_inserter(result.warnings));
  result.inputs = infos_of(first.tensors);
  result.samples = {.kind = source_->kind(),
                    .count = places_.empty() ? static_cast<std::int64_t>(source_->size()) : std::ssize(places_),
                    .used = 0,
                    .fixed_shapes = subject.session().fixed_shapes(),
                    .preprocess = first.frame ? std::optional(first.frame->preprocess) : std::nullopt,
                    .preparation = preparation_text(*source_, *preparer)};
  const std::optional<Stream>& stream = preparer->stream();
  if (stream) result.samples->chunk_ns = 1e9 * stream->hop / *preparer->audio_rate();
  const TaskKind& kind = task_kind(options().task);
  subject.last_chunk_answers = stream && !kind.against_first && !kind.writes_words;
  if (subject.last_chunk_answers) *result.samples->preparation += "; the last chunk's outputs are scored";
  subject.probe(first.tensors, stream.has_value());
  begin(subject, *preparer);
}

// With several models, such a flag may be meant for only some of them.
void SampleTask::refuse_idle_flags() const {
  bool scaled = false;
  bool coloured = false;
  for (std::size_t i = 0; i < subjects_.size(); ++i) {
    if (subjects_[i].result().status == Status::skipped) continue;
    if (!subjects_[i].running() || !subjects_[i].result().samples->preprocess) return;
    scaled |= !subjects_[i].result().samples->preprocess->raw_bytes;
    coloured |= image_layout(preparers_[i]->image_input()).channels > 1;
  }
  require(scaled || !(inputs_.image.mean || inputs_.image.deviation),
          "--mean and --deviation do not apply to an input of plain integers, which takes the pixels as they are");
  require(coloured || !inputs_.image.channels, "--channels does not apply to an input of one channel");
}

LeftOut SampleTask::all_left_out() const {
  LeftOut all = left_out_;
  all.add_broken(feed_->broken(), source_->kind());
  return all;
}

void SampleTask::describe(Document& document) const {
  if (feed_->broken().size() == feed_->size()) throw nothing_readable(source_->kind(), feed_->broken().front());
  std::ranges::copy(warnings_, std::back_inserter(document.warnings));
  feed_->truncations().warn(document.warnings);
  const LeftOut left_out = all_left_out();
  std::ranges::copy(left_out.warnings(), std::back_inserter(document.warnings));
}

void SampleTask::conclude(std::size_t place, std::int64_t reached, Scorer& scorer) {
  ModelSubject& subject = subjects_[place];
  Result& result = subject.result();
  EvalRecord& evaluation = *result.evaluation;
  std::vector<std::int32_t> counted = feed_->sound();
  evaluation.images = std::ssize(counted);
  evaluation.broken = feed_->broken();
  evaluation.preprocess = result.samples->preprocess;
  std::tie(result.samples->used, result.samples->broken) = std::pair(reached, std::ssize(evaluation.broken));
  if (const auto kept = subject.kept_output()) evaluation.output = result.outputs->at(*kept).name;
  if (!subject.resting) counted.resize(reached);
  for (const std::int32_t sample : std::span(counted).subspan(reached)) scorer.miss(sample);
  if (has_truth() || task_kind(options().task).compares_with_first()) evaluation.images_hash = hash_of_names(counted);
  evaluation.data_hash =
      sha256_of_text(feed_->checksums() + sha256_of_all({options().truth.value_or(""), options().labels.value_or("")}));
  const LeftOut left_out = all_left_out();
  evaluation.left_out = left_out.count();
  try {
    scorer.describe(result);
    if (task_kind(options().task).against_first) warn_of_moved_classes(assignment_.jobs[place], *first_model());
  } catch (const Error& error) {
    if (!result.fault) result.fail(error);
    result.metrics.reset();  // the task has refused its own reading of the outputs or the truth
    return result.evaluation.reset();
  }
  add_thumbnails(evaluation);
  subject.resting = false;
  subject.attempt([&] { finish(subject, *preparers_[place], scorer); });
  if (result.status == Status::ok && std::ssize(evaluation.broken) > evaluation.images) {
    result.fail_check(
        "most of the dataset was left out; mend these, or remove them from the samples and from any truth: " +
        left_out.text());
  }
}

std::string SampleTask::hash_of_names(std::span<const std::int32_t> samples) const {
  std::uint32_t hash = 0;
  for (const std::int32_t sample : samples) {
    const std::string text = caption(sample);
    hash = crc32_z(hash, reinterpret_cast<const Bytef*>(text.c_str()), text.size() + 1);
  }
  return fmt::format("{:08x}", hash);
}

// They travel in the result, so that a report needs no other file.
void SampleTask::add_thumbnails(EvalRecord& evaluation) const {
  constexpr std::size_t kMostFlips = 24;
  constexpr std::size_t kMostWorst = 12;
  if (source_->kind() != SampleKind::images) return;
  const auto thumbnail = [&](const std::string& name) -> std::optional<std::string> {
    try {
      return thumbnail_of(read_image(source_->lead().folder / name));
    } catch (const Error&) {
      return std::nullopt;  // it has changed since it was run, which must not cost the result
    }
  };
  const auto first = [](auto& all, std::size_t most) { return std::span(all).first(std::min(all.size(), most)); };
  if (evaluation.comparison) {
    for (Flip& flip : first(evaluation.comparison->flips, kMostFlips)) flip.thumbnail = thumbnail(flip.image);
  }
  if (evaluation.worst) {
    for (WorstSample& each : first(evaluation.worst->samples, kMostWorst)) each.thumbnail = thumbnail(each.sample);
  }
}

SampleFeed SampleTask::trial_feed(std::size_t most, std::vector<const Preparer*> preparers) const {
  const std::vector<std::int32_t> known = feed_->sound();
  std::vector<std::int32_t> few(std::min(most, known.size()));
  for (std::size_t i = 0; i < few.size(); ++i) few[i] = known[i * known.size() / few.size()];
  return {*source_, std::move(few), std::move(preparers), std::bind_front(&SampleTask::add_truth, this), true};
}

}  // namespace nndyno
