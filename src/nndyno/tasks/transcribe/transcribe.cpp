// `--task transcribe`: the words that a model writes, against a truth or the first model's.
#include <fmt/format.h>
#include <zlib.h>

#include "nndyno/core/wording.h"
#include "nndyno/result/fields_json.h"
#include "nndyno/samples/transcripts.h"
#include "nndyno/tasks/sample_task.h"
#include "nndyno/tasks/transcribe/error_rates.h"
#include "nndyno/tasks/transcribe/reader.h"
#include "nndyno/tokenizer/spoken_text.h"

namespace nndyno {
namespace {

class Transcribing final : public SampleTask {
 public:
  explicit Transcribing(const Assignment& assignment)
      : SampleTask(assignment), truth_(read_transcripts(source().lead(), options().truth, options().label_column)) {
    constexpr double kLongestRun = 60;  // attention's memory grows with the square of it
    window_seconds_ = kLongestRun;
    ImageFolder others = source().passed_over();
    std::erase_if(others.others, [&](const std::string& name) {
      return truth_.files.contains((source().lead().folder / name).lexically_normal());
    });
    warn_of_others(warnings_, others);
    if (const Job* first = first_model()) {
      if (const auto file = facts_of(*first).find("normalizer.json"))
        from_json_at(file->string(), read_json(*file), spellings_);
    }
    if (!has_truth()) return;
    std::vector<std::string> unlabelled;
    for (std::size_t i = 0; i < source().size(); ++i)
      truth_.texts.contains(i) ? places_.push_back(static_cast<std::int32_t>(i)) : unlabelled.push_back(name(i));
    left_out_.add(Doubt::unlabelled_samples, "clips with no transcript", unlabelled);
    left_out_.add(Doubt::missing_samples, "transcripts with no clip", truth_.missing);
  }

  bool has_truth() const override { return !truth_.texts.empty(); }
  std::unique_ptr<Scorer> scorer(const Scorer* first) const override;

  Transcript read(const Answer& answer) const { return readers_.at(&answer.job)(answer.outputs); }

  TextNormalizer normalizer_for(const std::optional<std::string>& language) const {
    return options().normalizer.value_or(language == "en" || language == "eng" ? TextNormalizer::english
                                                                               : TextNormalizer::basic);
  }

  Words words_of(const std::string& text, TextNormalizer normalizer) const {
    if (normalizer == TextNormalizer::english) return english_words(text, spellings_);
    return normalizer == TextNormalizer::basic ? basic_words(text) : plain_words(text);
  }

  std::string name_of_normalizer(TextNormalizer normalizer) const {
    if (normalizer != TextNormalizer::english)
      return normalizer == TextNormalizer::basic ? "the basic normaliser" : "no normaliser";
    return spellings_.empty() ? "Whisper's English normaliser, without a normalizer.json of spellings"
                              : "Whisper's English normaliser";
  }

 private:
  void begin(ModelSubject& subject, const Preparer& preparer) override {
    readers_[&subject.job()] =
        text_reader(subject, facts_of(subject.job()), options().inputs, preparer.stream().has_value());
  }

  std::uint32_t add_truth(Sample& sample, std::uint32_t checksum) const override {
    if (!has_truth()) return checksum;
    const std::string& text = truth_.texts.at(sample.index);
    sample.truth = std::make_shared<Truth>(text);
    return crc32_z(checksum, reinterpret_cast<const Bytef*>(text.data()), text.size());
  }

  void finish(ModelSubject& subject, const Preparer& preparer, const Scorer& scorer) const override;

  Transcripts truth_;
  Spellings spellings_;
  std::map<const Job*, TextReader> readers_;
};

class WordScorer final : public Scorer {
 public:
  WordScorer(const Transcribing& task, const WordScorer* first) : task_(task), first_(first) {}

  // The first subject's language chooses the normaliser, so that all have the same truth.
  void add(const Answer& ours, const Answer* first) override {
    const bool paired = first_ != nullptr && first != nullptr;
    if (first_ != nullptr && !paired && !task_.has_truth())
      throw FailedCheck("the first result failed, so there is nothing to compare it with");
    const Transcript transcript = task_.read(ours);
    const std::string sample = task_.caption(ours.sample.index);
    normalizer_ = paired ? first_->normalizer_ : task_.normalizer_for(transcript.language);
    ++normalizers_[normalizer_];
    if (transcript.unfinished) unfinished_.push_back(task_.name(ours.sample.index));
    words_ = task_.words_of(transcript.text, normalizer_);
    const Words truth = task_.has_truth() ? task_.words_of(std::get<std::string>(*ours.sample.truth), normalizer_)
                        : paired          ? first_->words_
                                          : Words();
    if (scored()) errors_ = rates_.add(sample, truth, words_);
    if (paired) rates_.pair_with(first_->errors_);
    if (!task_.options().predictions) return;
    Json line{{"transcript_of", task_.name(ours.sample.index)},
              {"text", transcript.text},
              {"tokens", transcript.tokens},
              {"words", join(words_, " ")}};
    if (scored()) line.update({{"truth", join(truth, " ")}, {"errors", errors_}});
    predictions += line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  }

  std::optional<double> figure() const override { return rates_.word_rate(); }

  void describe(Result& result) const override {
    std::vector<std::string> names;
    names.reserve(normalizers_.size());
    for (const auto& [normalizer, count] : normalizers_)
      names.push_back(task_.name_of_normalizer(normalizer) +
                      (normalizers_.size() > 1 ? fmt::format(" on {}", count) : ""));
    result.evaluation->reading =
        "words after " + join(names, ", and ") + (task_.has_truth() || !scored() ? "" : ", against the first model's");
    if (!unfinished_.empty())
      result.warnings.push_back(counted_warning(
          Doubt::token_limit, "samples on which the decoder came to its most tokens before its end", unfinished_));
    if (scored()) rates_.describe(result);
    // The first has no error against itself, so any shows a difference.
    if (auto& compared = result.evaluation->comparison; compared && !task_.has_truth()) {
      if (compared->interval) compared->interval = result.evaluation->intervals.at("wer");
      if (compared->difference > 0) compared->verdict = AccuracyVerdict::worse;
    }
    if (!scored() && !task_.options().predictions && !task_.options().against) result.evaluation->stands_in = true;
  }

  std::string predictions;

 private:
  bool scored() const { return task_.has_truth() || first_ != nullptr; }

  const Transcribing& task_;
  const WordScorer* first_;
  ErrorRates rates_;
  std::map<TextNormalizer, std::int64_t> normalizers_;
  std::vector<std::string> unfinished_;
  // Of the last sample.
  TextNormalizer normalizer_ = TextNormalizer::basic;
  Words words_;
  std::int64_t errors_ = 0;
};

std::unique_ptr<Scorer> Transcribing::scorer(const Scorer* first) const {
  return std::make_unique<WordScorer>(*this, static_cast<const WordScorer*>(first));
}

void Transcribing::finish(ModelSubject& /*subject*/, const Preparer& /*preparer*/, const Scorer& scorer) const {
  if (options().predictions) write_file(*options().predictions, static_cast<const WordScorer&>(scorer).predictions);
}

const Registration<TaskKind> kTranscribe({.name = "transcribe",
                                          .metrics = {"wer", "cer", "real_time_factor", "word_errors", "words"},
                                          .make = make_task<Transcribing>,
                                          .flags = {"--label-column", "--normalizer", "--predictions"},
                                          .metrics_have_intervals = true,
                                          .writes_words = true,
                                          .beside = "real_time_factor",
                                          .predictions_begin = R"({"transcript_of":)"});

}  // namespace
}  // namespace nndyno
