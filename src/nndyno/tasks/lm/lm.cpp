// `--task lm`: language models go through a text, a window at a time.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <set>

#include "nndyno/engine/language/text_codec.h"
#include "nndyno/samples/npy.h"
#include "nndyno/store/sha256.h"
#include "nndyno/store/text_file.h"
#include "nndyno/store/utf8.h"
#include "nndyno/tasks/lm/perplexity.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

// A carriage return would be a token, and one that a model does not expect.
std::string with_newlines(std::string_view saved) {
  std::string text;
  for (std::size_t i = 0; i < saved.size(); ++i) {
    if (!saved.substr(i).starts_with("\r\n")) text += saved[i] == '\r' ? '\n' : saved[i];
  }
  return text;
}

// Whether it quantises each run's activations by their own range, so that a token's logits depend on its neighbours.
bool scales_by_run(const Job& job) {
  return std::ranges::any_of(job.model->summary.operators, [](const auto& entry) {
    return entry.first.find("DynamicQuantize") != std::string::npos;
  });
}

// Each step gives it some tokens, after those before unless it resets, and it answers with their logits.
class DecoderSubject final : public Subject {
 public:
  using Subject::Subject;

  bool token_by_token = false;  // as it runs when it generates

 private:
  Tensor logits_of(const TokenIds& tokens, bool restart) {
    Tensor logits = session().worker().call(protocol::ReadLogits{tokens, restart});
    if (logits.info.shape.size() != 2 || logits.info.shape[0] != std::ssize(tokens)) throw protocol::malformed();
    return logits;
  }

  std::vector<protocol::Inference> run(protocol::Infer& request) override {
    const protocol::Step& step = request.steps.at(0);
    const std::vector<double> tokens = real_values(step.inputs.front());
    auto next = token_by_token ? tokens.begin() + 1 : tokens.end();
    Tensor logits = logits_of({tokens.begin(), next}, step.reset);
    for (; next != tokens.end(); ++next, ++logits.info.shape[0]) {
      const Tensor row = logits_of({next, next + 1}, false);
      logits.data.insert(logits.data.end(), row.data.begin(), row.data.end());
    }
    check_data(logits.info, logits.data);
    std::vector<protocol::Inference> inferences(1);
    inferences.front().outputs.push_back(std::move(logits));
    return inferences;
  }
};

class Language final : public Task {
 public:
  explicit Language(const Assignment& assignment)
      : options_(assignment.options),
        device_(assignment.device),
        jobs_(assignment.jobs),
        withheld_(assignment.withheld) {}

  std::vector<Subject*> start() override {
    check_baseline(options_,
                   std::ranges::count_if(jobs_, [](const Job& job) { return job.result.status != Status::skipped; }));
    decoders_ = language_jobs(jobs_, device_);
    if (!decoders_.empty()) cut_windows(read_tokens());
    std::vector<Subject*> subjects;
    subjects.reserve(jobs_.size());
    for (Job& job : jobs_) subjects.push_back(&subjects_.emplace_back(job));
    for (const LanguageJob& each : decoders_) {
      const protocol::Decoder decoder = decoder_of(each.convention, std::ssize(windows_.front()), each.job->target);
      DecoderSubject& subject = subjects_[each.job - jobs_.data()];
      subject.token_by_token = scales_by_run(*each.job) || each.convention.may_restart;
      subject.attempt([&] { subject.open(std::make_shared<DecoderSession>(device_, *each.job, decoder)); });
      if (!decoder.cached) piece_ = 256;  // it goes through the window again for each piece
    }
    return subjects;
  }

  // Each token but the last is given, and each but the first is scored.
  std::optional<Batch> next(const Demand& /*demand*/) override {
    if (window_ == windows_.size()) return std::nullopt;
    const TokenIds& window = windows_[window_];
    const auto tokens = std::span(window).subspan(at_, std::min(piece_ + 1, window.size() - at_));
    const std::vector<double> given(tokens.begin(), tokens.end() - 1);
    const Tensor input = tensor_of_numbers({.dtype = DType::int64, .shape = {std::ssize(given)}}, given);
    const Sample sample{.index = static_cast<std::int32_t>(window_),
                        .truth = std::make_shared<Truth>(Classes{{tokens.begin() + 1, tokens.end()}})};
    Batch batch{{{{{{{input}, at_ == 0}}}, {sample}}}};
    at_ += piece_;
    if (at_ + 1 < window.size()) return batch;
    hash_ = sha256_of_text(fmt::format("{}{}", hash_, fmt::join(window, " ")));
    std::tie(window_, at_) = std::pair(window_ + 1, 0);
    return batch;
  }

  std::unique_ptr<Scorer> scorer(const Scorer* /*first*/) const override { return std::make_unique<Perplexity>(); }
  Tally tally() const override { return {window_, windows_.size(), "window"}; }

  void describe(Document& document) const override {
    if (!decoders_.empty()) document.settings["window"] = std::to_string(length_);
  }

  void conclude(std::size_t subject, std::int64_t /*reached*/, Scorer& scorer) override {
    Job& job = jobs_[subject];
    if (!job.runnable()) {  // a part of the text would give another figure
      job.result.metrics.reset();
      return job.result.evaluation.reset();
    }
    scorer.describe(job.result);
    job.result.evaluation->data_hash = hash_;
  }

 private:
  const std::string& input() const { return options_.inputs.files.front().path; }

  std::vector<TokenIds> read_tokens() {
    std::vector<TokenIds> texts;
    if (is_npy(FileBytes(input()).bytes())) {
      require(!options_.inputs.text.tokenizer, "--tokenizer needs text as --input");
      texts = read_token_ids(input());
    } else {
      const TextFile file(input());
      require(file.text().size() <= 16 << 20,
              input() + " is longer than 16 MiB; give a part of it, or its ids as an .npy");
      require(is_utf8(file.text()), input() + " is neither UTF-8 text nor an .npy of token ids");
      texts = {tokenize(with_newlines(file.text()))};
    }
    for (const auto& [job, convention] : decoders_) {
      for (const TokenIds& text : texts) require_tokens(*job, convention, text);
    }
    return texts;
  }

  // Perplexities are of tokens, so they compare only where those are the same.
  TokenIds tokenize(const std::string& text) {
    const auto codecs = codecs_of(decoders_, options_.inputs.text.tokenizer, device_);
    TokenIds first;
    for (std::size_t i = 0; i < codecs.size(); ++i) {
      if (!codecs[i]) throw no_tokenizer(*decoders_[i].job);
      warn_of_misfit(decoders_[i], *codecs[i]);
      if (i == 0) first = codecs[i]->tokens_of(text);
      require(
          i == 0 || codecs[i] == codecs[i - 1] || codecs[i]->tokens_of(text) == first,
          fmt::format("{} and {} make different tokens of the text; name one --tokenizer for both, or score each alone",
                      decoders_[0].job->model->record.source, decoders_[i].job->model->record.source));
    }
    const TokenIds of_nothing = codecs.front()->tokens_of("");
    opening_.assign(first.begin(), std::ranges::mismatch(first, of_nothing).in1);
    return first;
  }

  void cut_windows(const std::vector<TokenIds>& texts) {
    constexpr std::int64_t kUsualWindow = 512;
    length_ = options_.window.value_or(kUsualWindow);
    for (const auto& [job, convention] : decoders_) {
      if (options_.window) require_room(*job, convention, length_, "--window is", "lower it");
      length_ = std::min(length_, convention.context.value_or(length_));
    }
    const std::int64_t room = length_ - std::ssize(opening_);
    for (const TokenIds& text : texts) {
      for (std::int64_t at = std::ssize(opening_); at < std::ssize(text) && room > 0; at += room) {
        TokenIds window = opening_;
        window.insert(window.end(), text.begin() + at, text.begin() + std::min(at + room, std::ssize(text)));
        if (window.size() > 1 && std::ssize(windows_) < options_.inputs.count.value_or(INT64_MAX))
          windows_.push_back(std::move(window));
      }
    }
    std::set<TokenIds> seen;
    for (std::size_t place = 0; TokenIds& window : std::exchange(windows_, {})) {
      const bool repeated = withheld_.repeats && !seen.insert(window).second;
      const bool fitted = std::ranges::count(withheld_.fitted, key_of_window(place++)) > 0;
      if (!repeated && !fitted) windows_.push_back(std::move(window));
    }
    require(seen.empty() || !windows_.empty(),
            "every window is the same as one that fitted the copies; give more text");
    require(!windows_.empty(), input() + " has fewer than 2 tokens, so there is none to foresee");
  }

  const EvalOptions& options_;
  Device& device_;
  std::vector<Job>& jobs_;
  Withheld withheld_;
  std::vector<LanguageJob> decoders_;
  std::deque<DecoderSubject> subjects_;
  TokenIds opening_;  // what the tokeniser puts before any text, and so before each window
  std::int64_t length_ = 0;
  std::vector<TokenIds> windows_;
  std::size_t piece_ = 64;  // the tokens whose logits come at a time
  std::size_t window_ = 0;  // where the next piece begins
  std::size_t at_ = 0;
  std::string hash_;
};

const Registration<TaskKind> kLanguage({.name = "lm",
                                        .metrics = {"perplexity", "perplexity_ratio", "kl", "agreement", "tokens"},
                                        .make = make_task<Language>,
                                        .flags = {"--window"},
                                        .accuracy = "agreement",
                                        .drop_ratio = "perplexity_ratio",
                                        .metrics_have_intervals = true,
                                        .decodes = true});

}  // namespace
}  // namespace nndyno
