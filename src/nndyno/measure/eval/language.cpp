#include "nndyno/measure/eval/language.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/language/text_codec.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/eval/options.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/npy.h"
#include "nndyno/store/sha256.h"
#include "nndyno/store/text_file.h"
#include "nndyno/store/utf8.h"
#include "nndyno/tasks/language.h"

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

// One model going through the text.
struct TextReader {
  Job* job = nullptr;
  std::optional<DecoderSession> session;
  Tensor logits;  // of the piece in hand
  NextToken next;
  LanguageTally tally;

  bool running() const { return job->runnable(); }

  template <class Action>
  void attempt(Action action) {
    try {
      if (running()) action();
    } catch (const Error& error) {
      session.reset();
      job->result.fail(error);
    }
  }
};

class LanguageEval {
 public:
  LanguageEval(const EvalOptions& options, Device& device) : options_(options), device_(device) {}

  Document run(std::vector<Job> jobs) {
    Document document = begin_document("eval", device_, options_.device);
    record_options(document, options_);
    const auto meant = [](const Job& job) { return job.result.status != Status::skipped; };
    check_baseline(options_, std::ranges::count_if(jobs, meant));
    decoders_ = language_jobs(jobs, device_);
    if (!decoders_.empty()) {
      // If the first cannot run, no other takes its place as the reference.
      first_ = std::ranges::find_if(jobs, meant) - jobs.begin();
      has_first_ = decoders_.front().job == &jobs[first_];
      read_tokens();
      document.settings["window"] = std::to_string(cut_windows());
      score();
    }
    finish_document(document, jobs, device_);
    return document;
  }

 private:
  const std::string& input() const { return options_.inputs.files.front().path; }

  void read_tokens() {
    if (is_npy(FileBytes(input()).bytes())) {
      require(!options_.inputs.text.tokenizer, "--tokenizer needs text as --input");
      texts_ = read_token_ids(input());
    } else {
      const TextFile file(input());
      require(file.text().size() <= 16 << 20,
              input() + " is longer than 16 MiB; give a part of it, or its ids as an .npy");
      require(is_utf8(file.text()), input() + " is neither UTF-8 text nor an .npy of token ids");
      tokenize(with_newlines(file.text()));
    }
    for (const auto& [job, convention] : decoders_) {
      for (const TokenIds& text : texts_) require_tokens(*job, convention, text);
    }
  }

  // Perplexities are of tokens, so they compare only where those are the same.
  void tokenize(const std::string& text) {
    const auto codecs = codecs_of(decoders_, options_.inputs.text.tokenizer, device_);
    for (std::size_t i = 0; i < codecs.size(); ++i) {
      if (!codecs[i]) throw no_tokenizer(*decoders_[i].job);
      const TokenIds tokens = i > 0 && codecs[i] == codecs[i - 1] ? texts_.front() : codecs[i]->tokens_of(text);
      warn_of_misfit(decoders_[i], *codecs[i]);
      if (i == 0) texts_ = {tokens};
      require(
          tokens == texts_.front(),
          fmt::format("{} and {} make different tokens of the text; name one --tokenizer for both, or score each alone",
                      decoders_[0].job->model->record.source, decoders_[i].job->model->record.source));
    }
  }

  std::int64_t cut_windows() {
    constexpr std::int64_t kUsualWindow = 512;
    std::int64_t length = options_.window.value_or(kUsualWindow);
    for (const auto& [job, convention] : decoders_) {
      if (options_.window) require_room(*job, convention, length, "--window is", "lower it");
      length = std::min(length, convention.context.value_or(length));
    }
    for (const TokenIds& text : texts_) {
      for (std::int64_t at = 0; at + 1 < std::ssize(text); at += length)
        windows_.push_back(std::span(text).subspan(at, std::min(length, std::ssize(text) - at)));
    }
    require(!windows_.empty() && length > 1, input() + " has fewer than 2 tokens, so there is none to foresee");
    windows_.resize(std::min<std::size_t>(windows_.size(), options_.inputs.count.value_or(INT64_MAX)));
    return length;
  }

  void score() {
    // Logits come a piece at a time. A model with no cache goes through the window again for each.
    std::size_t piece = 64;
    readers_ = std::vector<TextReader>(decoders_.size());
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      const protocol::Decoder decoder = decoder_of(decoders_[i].convention, std::ssize(windows_.front()));
      TextReader& reader = readers_[i];
      reader.job = decoders_[i].job;
      reader.attempt([&] { reader.session.emplace(device_, *reader.job, decoder).worker().suspend(); });
      if (!decoder.cached) piece = 256;
    }
    std::string hash;
    for (std::size_t done = 0; done < windows_.size() && std::ranges::any_of(readers_, &TextReader::running); ++done) {
      const auto window = windows_[done];
      for (std::size_t at = 0; at + 1 < window.size(); at += piece) {
        const double windows = static_cast<double>(done) + static_cast<double>(at) / static_cast<double>(window.size());
        device_.observer().progress(fmt::format("window {} of {}", done + 1, windows_.size()),
                                    windows / static_cast<double>(windows_.size()));
        score_piece(window.subspan(at, std::min(piece + 1, window.size() - at)), at == 0);
      }
      for (TextReader& reader : readers_) reader.tally.end_window();
      hash = sha256_of_text(fmt::format("{}{}", hash, fmt::join(window, " ")));
    }
    for (TextReader& reader : readers_) {
      reader.session.reset();
      if (!reader.running()) continue;
      reader.tally.describe(reader.job->result);
      reader.job->result.evaluation->data_hash = hash;
      if (auto& comparison = reader.job->result.evaluation->comparison) comparison->baseline = first_;
      const Counts& operators = reader.job->model->summary.operators;
      if (std::ranges::none_of(
              operators, [](const auto& entry) { return entry.first.find("DynamicQuantize") != std::string::npos; }))
        continue;
      reader.job->result.warnings.push_back(
          {Doubt::dynamic_scales,
           fmt::format("it quantises each run's activations by their own range, so these figures hold for runs of "
                       "up to {} "
                       "tokens; whole windows usually score worse, and single tokens better",
                       std::min(piece, windows_.front().size()))});
    }
  }

  // Each token but the last is given, and each but the first is scored.
  void score_piece(std::span<const std::int64_t> tokens, bool restart) {
    for (TextReader& reader : readers_) {
      reader.attempt([&] {
        reader.logits =
            reader.session->worker().call(protocol::ReadLogits{{tokens.begin(), tokens.end() - 1}, restart});
        reader.session->worker().suspend();
        const Shape& shape = reader.logits.info.shape;
        if (shape.size() != 2 || shape[0] + 1 != std::ssize(tokens)) throw protocol::malformed();
        require(std::ranges::max(tokens) < shape[1], fmt::format("it has no token {}", std::ranges::max(tokens)));
      });
    }
    const TextReader& first = readers_.front();
    for (std::int64_t row = 0; row + 1 < std::ssize(tokens); ++row) {
      for (TextReader& reader : readers_) {
        reader.attempt([&] {
          reader.next.read(reader.logits, row);
          const bool compared = has_first_ && &reader != &first && first.running();
          if (compared && reader.next.size() != first.next.size())
            throw bad_input(fmt::format("it gives {} logits for a token and the first model {}; score it alone",
                                        reader.next.size(), first.next.size()));
          reader.tally.add(reader.next, compared ? &first.next : nullptr, tokens[row + 1]);
        });
      }
    }
  }

  const EvalOptions& options_;
  Device& device_;
  std::vector<LanguageJob> decoders_;
  std::int64_t first_ = 0;  // the place of the job with which the others are compared
  bool has_first_ = false;
  std::vector<TokenIds> texts_;
  std::vector<std::span<const std::int64_t>> windows_;
  std::vector<TextReader> readers_;
};

}  // namespace

Document eval_language(const EvalOptions& options, std::vector<Job> jobs, Device& device) {
  return LanguageEval(options, device).run(std::move(jobs));
}

}  // namespace nndyno
