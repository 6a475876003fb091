#include "nndyno/worker/language/encoder_decoder.h"

#include <deque>

#include "nndyno/core/wording.h"
#include "nndyno/worker/language/greedy.h"
#include "nndyno/worker/timing/loop.h"

namespace nndyno::worker {
namespace {

using adapter::Feedback;
using protocol::Feed;

// What the decoder has that the encoder has not goes under "decoder.".
void add_decoder(InForce& whole, const InForce& decoder) {
  for (const auto& [key, value] : decoder.settings) {
    if (!whole.settings.contains(key) || whole.settings.at(key) != value) whole.settings["decoder." + key] = value;
  }
  if (decoder.accelerator != whole.accelerator) whole.settings["decoder.accelerator"] = decoder.accelerator;
  if (decoder.precision != whole.precision) whole.settings["decoder.precision"] = decoder.precision;
  if (whole.precision == "float32") whole.precision = decoder.precision;  // the lower of the two
  if (decoder.delegation != whole.delegation) {
    const bool unknown = std::min(decoder.delegation, whole.delegation) == Delegation::unknown;
    whole.delegation = unknown ? Delegation::unknown : Delegation::partial;
  }
  for (const auto count : {&InForce::operators, &InForce::delegated_operators})
    whole.*count = whole.*count && decoder.*count ? std::optional(*(whole.*count) + *(decoder.*count)) : std::nullopt;
  whole.left_behind.insert(whole.left_behind.end(), decoder.left_behind.begin(), decoder.left_behind.end());
  if (whole.code && decoder.code && whole.code != decoder.code)
    whole.code = "# the encoder\n" + *whole.code + "\n# the decoder\n" + *decoder.code;
}

// Each of a model's outputs that is not among those wanted.
void drop_others(std::vector<Feedback>& staying, LoadedModel& model, std::vector<TensorInfo> wanted) {
  for (const Feedback& each : staying) wanted.push_back({each.output});
  for (const TensorInfo& output : model.outputs()) {
    if (!find_by_name(output, wanted)) staying.push_back({.output = output.name, .keeping = NNDYNO_DROPPED});
  }
}

const protocol::DecoderInput* states_input(const protocol::Decoder& decoder) {
  const auto found = std::ranges::find(decoder.main.inputs, Feed::states, &protocol::DecoderInput::feed);
  return found == decoder.main.inputs.end() ? nullptr : &*found;
}

class EncoderDecoder final : public adapter::Model {
 public:
  EncoderDecoder(const LoadedRuntime& runtime, const protocol::Load& load)
      : load_(*load.decoder),
        calls_(load_.calls),
        other_runtime_(load_.runtime ? std::make_unique<LoadedRuntime>(load_.runtime->adapter, load_.runtime->location)
                                     : nullptr),
        encoder_runtime_(runtime),
        decoder_runtime_(other_runtime_ ? *other_runtime_ : runtime),
        encoder_file_(runtime, load.model) {
    require(!load_.files.empty() && !calls_.decoders.empty() && !calls_.rules.prefix.empty(), "there is no decoder");
    if (calls_.mel) mel_.emplace(*calls_.mel);
    if (calls_.decoder_method.empty() || other_runtime_) load_decoders();
  }

  const protocol::PartTimes& times() const { return times_; }

  void compile(const adapter::CompileRequest& request) override {
    if (request.cache_dir || request.profile || request.observe)
      throw Error(ErrorKind::unsupported, "that needs the encoder or the decoder alone; name its file");
    protocol::Compile compile{request.inputs};
    if (mel_ && encoder_runtime_.info().capabilities.fixes_shapes) compile.inputs = {features_of({}).info};
    encoder_file_.compile(compile);
    if (decoder_files_.empty() && !share_file()) load_decoders();
    for (LoadedModel& file : decoder_files_) file.compile({});
    open_encoder();
    for (std::size_t i = 0; i < calls_.decoders.size(); ++i) open_decoder(i);
  }

  InForce in_force() override {
    InForce whole = encoder_file_.in_force();
    if (!decoder_files_.empty()) add_decoder(whole, decoder_files_.back().in_force());
    if (other_runtime_)
      whole.settings["decoder.runtime"] = other_runtime_->info().name + " " + other_runtime_->info().version;
    whole.run_consumes_inputs = false;
    return whole;
  }

  std::vector<TensorInfo> inputs() override {
    if (!mel_) return encoder_file_.inputs();
    return {{.name = protocol::kWaveInput, .dtype = DType::float32, .shape = {1, kDynamic}}};
  }

  std::vector<TensorInfo> outputs() override { return {tokens_info(kDynamic)}; }

  void write_inputs(adapter::Inputs inputs) override {
    inputs_.clear();
    for (const NndynoTensor* input : inputs) {
      const ByteView data = adapter::data_of(*input);
      inputs_.push_back({adapter::info_of(*input), {data.begin(), data.end()}});
    }
    require(!mel_ || (inputs.size() == 1 && inputs_[0].info.dtype == DType::float32), "the model takes one wave");
  }

  // A runtime may be slow to forget a cache that is inside the model, where an application would only write over it.
  // So the host asks for this before each sample, off the clock.
  void reset() override {
    for (Decoding& decoding : decodings_) decoding.rewind(0);
  }

  void run() override {
    reset();
    times_ = {};
    std::vector<Tensor> features;
    if (mel_) {
      const Bytes& wave = inputs_.at(0).data;
      times_.features = time_of([&] {
        features.push_back(features_of({reinterpret_cast<const float*>(wave.data()), wave.size() / sizeof(float)}));
      });
    }
    times_.encoder = time_of([&] { encode(mel_ ? features : inputs_); });
    const protocol::TokenRules& rules = calls_.rules;
    const auto add = [&](const Tensor& logits) { tokens_.push_back(greedy_.best_after(logits, tokens_, rules)); };
    times_.first_token = time_of([&] { add(feed_prefix()); });
    times_.later_tokens = time_of([&] {
      while (std::ssize(tokens_) < rules.longest && std::ranges::count(rules.ends, tokens_.back()) == 0)
        add(decodings_.back().feed(Tokens(tokens_).last(1), 1));
    });
    times_.tokens = std::ssize(tokens_) - std::ssize(rules.prefix);
  }

  void read_outputs(const NndynoSink& sink) override {
    adapter::send(sink, tokens_info(std::ssize(tokens_)), std::as_bytes(std::span(tokens_)));
  }

 private:
  static TensorInfo tokens_info(std::int64_t count) {
    return {.name = protocol::kTokensOutput, .dtype = DType::int64, .shape = {1, count}};
  }

  LoadedModel& encoder() { return encoder_handle_ ? *encoder_handle_ : encoder_file_; }
  bool holds() const { return decoder_runtime_.info().capabilities.hold && !decoder_handle_; }

  Tensor features_of(std::span<const float> wave) {
    if (!features_input_) features_input_ = encoder_file_.inputs().at(0);
    return protocol::as_input(mel_->of(wave), *features_input_);
  }

  void load_decoders() {
    for (const protocol::ModelLoad& file : load_.files) decoder_files_.emplace_back(decoder_runtime_, file);
  }

  // Whether the runtime runs both methods of one compiled file, so that its weights are there once.
  bool share_file() try {
    auto decoder = encoder_file_.feed_back({});
    decoder->choose_method(calls_.decoder_method);
    encoder_handle_ = encoder_file_.feed_back({});
    decoder_handle_ = std::move(decoder);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
    return false;
  }

  void open_encoder() {
    const std::vector<TensorInfo> outputs = encoder().outputs();
    const auto place = counterpart(calls_.states, 0, 1, outputs);
    if (!place) throw Error(ErrorKind::failed, "the runtime lists no output '" + calls_.states.name + "'");
    states_ = outputs[*place];
    if (encoder_handle_ || !encoder_runtime_.info().capabilities.hold) return;
    passes_states_ = !other_runtime_ && std::ranges::all_of(calls_.decoders, [&](const protocol::Decoder& decoder) {
      return states_input(decoder) == nullptr || states_input(decoder)->info.dtype == states_.dtype;
    });
    std::vector<Feedback> staying;
    if (passes_states_) staying.push_back({.output = states_.name, .keeping = NNDYNO_KEPT});
    drop_others(staying, encoder_file_, {states_});
    encoder_handle_ = encoder_file_.feed_back(staying);
  }

  void open_decoder(std::size_t index) {
    const protocol::Decoder& decoder = calls_.decoders[index];
    LoadedModel& file = decoder_handle_ ? *decoder_handle_ : decoder_files_[std::min(index, decoder_files_.size() - 1)];
    if (!holds() && !calls_.caches.empty())
      throw Error(ErrorKind::unsupported, "this adapter cannot hand a cache from one model to another");
    std::vector<Feedback> staying;
    if (const auto* states = states_input(decoder); states != nullptr && holds())
      staying.push_back({.input = states->info, .keeping = NNDYNO_HELD});
    std::vector wanted{decoder.logits};
    for (const protocol::CacheTensor& each : decoder.cache_tensors) wanted.push_back({each.output});
    for (const auto& [output, input] : calls_.caches) {
      if (index == 0) staying.push_back({.output = output, .keeping = NNDYNO_KEPT});
      if (index > 0 && !find_by_name({output}, wanted)) staying.push_back({.input = {input}, .keeping = NNDYNO_HELD});
    }
    if (holds()) drop_others(staying, file, wanted);
    decodings_.emplace_back(file, decoder, [] {}, staying);
  }

  void encode(const std::vector<Tensor>& inputs) {
    encoder().write_inputs(adapter::TensorViews(inputs));
    encoder().run();
    const Tensor* states = nullptr;
    if (!passes_states_) {
      const std::vector<Tensor>& outputs = encoder().read_outputs();
      states = &outputs.at(find_by_name(states_, infos_of(outputs)).value_or(0));
    }
    const auto mask = find_by_name({"attention_mask"}, infos_of(inputs));
    for (std::size_t i = 0; i < decodings_.size(); ++i) {
      Decoding& decoding = decodings_[i];
      if (mask) decoding.give(Feed::source_mask, inputs[*mask]);
      const protocol::DecoderInput* const input = states_input(calls_.decoders[i]);
      if (input == nullptr) continue;
      if (states == nullptr) {
        decoding.model().hold({states_.name, input->info.name}, encoder());
      } else if (holds()) {
        decoding.model().hold(protocol::as_input(*states, input->info));
      } else {
        decoding.give(Feed::states, *states);
      }
    }
  }

  // Returns the logits that follow it.
  const Tensor& feed_prefix() {
    tokens_ = calls_.rules.prefix;
    const auto language = std::ranges::find(tokens_, protocol::kDetectedLanguage);
    const Tokens known(tokens_.begin(), language);
    Decoding& first = decodings_.front();
    Decoding& later = decodings_.back();
    const Tensor& logits = first.feed(known, 1);
    for (const protocol::Carry& cache : calls_.caches) later.model().hold(cache, first.model());
    later.assume(known);
    if (language == tokens_.end()) return logits;
    *language = greedy_.best_among(logits, calls_.rules.languages);
    return later.feed({language, tokens_.end()}, 1);
  }

  const protocol::DecoderLoad load_;
  const protocol::Calls& calls_;
  std::unique_ptr<LoadedRuntime> other_runtime_;
  const LoadedRuntime& encoder_runtime_;
  const LoadedRuntime& decoder_runtime_;
  LoadedModel encoder_file_;
  std::deque<LoadedModel> decoder_files_;
  std::unique_ptr<LoadedModel> encoder_handle_;
  std::unique_ptr<LoadedModel> decoder_handle_;  // on the encoder's file
  std::deque<Decoding> decodings_;
  std::optional<LogMel> mel_;
  std::optional<TensorInfo> features_input_;
  TensorInfo states_;
  bool passes_states_ = false;  // without the worker's seeing them
  Greedy greedy_;
  std::vector<Tensor> inputs_;
  std::vector<std::int64_t> tokens_;
  protocol::PartTimes times_;
};

}  // namespace

std::unique_ptr<LoadedModel> load_model(const LoadedRuntime& runtime, const protocol::Load& load) {
  if (!load.decoder) return std::make_unique<LoadedModel>(runtime, load.model);
  auto whole = std::make_unique<EncoderDecoder>(runtime, load);
  const protocol::PartTimes& times = whole->times();
  return std::make_unique<LoadedModel>(std::move(whole), times);
}

}  // namespace nndyno::worker
