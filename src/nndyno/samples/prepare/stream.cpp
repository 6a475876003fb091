#include "nndyno/samples/prepare/stream.h"

#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/samples/audio/limits.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/prepare/roles.h"
#include "nndyno/samples/source/column.h"

namespace nndyno {
namespace {

// A name without what says which side it is on: h0 and hn, state and stateN, in_cache_1 and new_cache_1.
std::string state_stem(const std::string& name) {
  static const std::set<std::string> kSides{"in",  "input",  "past",    "prev", "old", "init",    "initial",
                                            "out", "output", "present", "next", "new", "updated", "final"};
  std::string words = name.size() > 1 && name.ends_with('N') ? name.substr(0, name.size() - 1) : name;
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  std::string stem;
  for (const std::string& word : split(lowercase(words), ' ')) stem += kSides.contains(word) ? "" : word;
  if (stem.size() == 2 && (stem[0] == 'h' || stem[0] == 'c') && (stem[1] == '0' || stem[1] == 'n')) stem.pop_back();
  return parse_integer(stem) ? "" : stem;  // input_1 and output_1 have nothing in common
}

bool could_become(const TensorInfo& output, const TensorInfo& input) {
  const auto fits = [](std::int64_t a, std::int64_t b) { return a == b || a < 0 || b < 0; };
  return output.dtype == input.dtype &&
         (output.unknown_rank || input.unknown_rank || std::ranges::equal(output.shape, input.shape, fits));
}

bool named_like_state(const TensorInfo& input) {
  const std::string stem = state_stem(input.name);
  return stem == "h" || stem == "c" || is_named(input, {"state", "cache", "hidden", "memory"});
}

template <class Map>
bool sets_input(const Map& by_name, std::size_t input, const std::vector<TensorInfo>& inputs) {
  return std::ranges::any_of(by_name, [&](const auto& entry) { return input_named(entry.first, inputs) == input; });
}

class StreamFinder {
 public:
  StreamFinder(const std::vector<TensorInfo>& inputs, const InputOptions& options, const ModelFacts& model)
      : inputs_(inputs), options_(options) {
    const auto own = std::ranges::find_if(model.signatures, [&](const Signature& signature) {
      return std::ranges::all_of(
          inputs, [&](const TensorInfo& input) { return find_by_name(input, signature.inputs).has_value(); });
    });
    if (own != model.signatures.end()) outputs_ = own->outputs;
    for (const InputFile& file : options.files) {
      if (const auto input = file.name.empty() ? std::nullopt : input_named(file.name, inputs))
        (kind_of_samples(file) == SampleKind::audio ? waves_ : given_).insert(*input);
      any_wave_ |= file.name.empty() && kind_of_samples(file) == SampleKind::audio;
    }
  }

  // Absent if no input is left for a wave.
  std::optional<Stream> find() {
    if (options_.audio.carry) pair_as_asked();
    if (!options_.audio.carry)
      pair_where([](const TensorInfo& output, const TensorInfo& input) {
        return !state_stem(input.name).empty() && state_stem(output.name) == state_stem(input.name);
      });
    for (std::size_t i = 0; i < inputs_.size() && any_wave_; ++i) {
      if (!is_free(i) || is_setting(inputs_[i]) || !wave_axis(inputs_[i])) continue;
      waves_.insert(i);
      break;
    }
    if (waves_.empty()) return std::nullopt;
    stream_.wave = *waves_.begin();
    if (!options_.audio.carry)
      pair_where([&](const TensorInfo& output, const TensorInfo& input) {
        return is_static(input.shape) && input.shape.size() > 1 && output.shape == input.shape &&
               input.shape != inputs_[stream_.wave].shape;
      });
    refuse_lone_state();
    return stream_;
  }

 private:
  bool is_free(std::size_t input) const {
    return role_of(inputs_[input]) == Role::data && !waves_.contains(input) &&
           std::ranges::count(stream_.carry, inputs_[input].name, &protocol::Carry::input) == 0;
  }

  void pair_as_asked() {
    for (const auto& [output, input] : *options_.audio.carry) {
      const auto to = input_named(input, inputs_);
      const auto from = input_named(output, outputs_);
      require(to.has_value(), "--carry: " + unknown_name("input", input, names_of(inputs_)));
      require(from || outputs_.empty(), "--carry: " + unknown_name("output", output, names_of(outputs_)));
      if (from && !could_become(outputs_[*from], inputs_[*to])) {
        throw bad_input(fmt::format("--carry: output '{}' is {}, and input '{}' is {}", output,
                                    type_text(outputs_[*from]), input, type_text(inputs_[*to])));
      }
      stream_.carry.push_back({from ? outputs_[*from].name : output, inputs_[*to].name});
    }
  }

  // Each input that matches one output, which matches no other input.
  void pair_where(const std::function<bool(const TensorInfo&, const TensorInfo&)>& alike) {
    std::vector<protocol::Carry> matches;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      for (const TensorInfo& output : outputs_) {
        const bool taken = std::ranges::count(stream_.carry, output.name, &protocol::Carry::output) > 0;
        const bool is_sound = is_named(inputs_[i], {"audio", "wav", "speech", "signal", "sample", "frame"}) &&
                              !named_like_state(inputs_[i]);
        if (is_free(i) && !taken && !is_sound && inputs_.size() > 1 && could_become(output, inputs_[i]) &&
            alike(output, inputs_[i]))
          matches.push_back({output.name, inputs_[i].name});
      }
    }
    for (const protocol::Carry& match : matches) {
      unclear_.insert(match.input);
      if (std::ranges::count(matches, match.input, &protocol::Carry::input) == 1 &&
          std::ranges::count(matches, match.output, &protocol::Carry::output) == 1)
        stream_.carry.push_back(match);
    }
  }

  // Made up, it would hide all that the model remembers.
  void refuse_lone_state() const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const TensorInfo& input = inputs_[i];
      if (!is_free(i) || (options_.audio.carry && options_.audio.carry->empty())) continue;
      const bool stated = given_.contains(i) || sets_input(options_.fills, i, inputs_);
      if (!unclear_.contains(input.name) && (stated || !named_like_state(input))) continue;
      throw bad_input(
          fmt::format("input '{}' ({}) seems to be state, and nothing tells which output it comes from; pair each with "
                      "--carry OUTPUT=INPUT, or give --carry off. The outputs are {}",
                      input.name, type_text(input), some_of(names_of(outputs_), 8)));
    }
  }

  const std::vector<TensorInfo>& inputs_;
  const InputOptions& options_;
  std::vector<TensorInfo> outputs_;
  std::set<std::size_t> waves_;
  std::set<std::size_t> given_;
  bool any_wave_ = false;
  std::set<std::string> unclear_;
  Stream stream_;
};

// Silero's voice detector leaves its sizes open, and takes 32 ms at a time. From version 5 on, that comes behind the
// last 4 ms of the chunk before.
std::optional<std::pair<std::int64_t, std::int64_t>> silero_sizes(const Stream& stream, const TensorInfo& wave,
                                                                  std::int64_t rate) {
  using Pairs = std::vector<protocol::Carry>;
  const std::int64_t hop = rate * 32 / 1000;
  if (wave.name != "input") return std::nullopt;
  if (stream.carry == Pairs{{"stateN", "state"}}) return std::pair(hop + hop / 8, hop);
  if (std::ranges::is_permutation(stream.carry, Pairs{{"hn", "h"}, {"cn", "c"}})) return std::pair(hop, hop);
  return std::nullopt;
}

}  // namespace

std::string Stream::description() const {
  std::string text = fmt::format("in chunks of {} samples", hop);
  if (window > hop) text += fmt::format(", each behind the {} before it", window - hop);
  const auto pairs = mapped(carry, [](const protocol::Carry& one) { return one.output + " to " + one.input; });
  return pairs.empty() ? text : text + ", carrying " + some_of(pairs, 4);
}

std::optional<Stream> stream_of(const std::vector<TensorInfo>& inputs, const InputOptions& options,
                                const ModelFacts& model, const AudioPreparer& audio) {
  const std::optional<std::int64_t> hop = options.audio.hop;
  std::optional<Stream> stream = StreamFinder(inputs, options, model).find();
  require(stream || !hop, "--hop: no input takes a waveform");
  if (!stream) return std::nullopt;
  const TensorInfo& wave = inputs[stream->wave];
  const std::optional<std::int64_t> room = audio.room_in(wave);
  const bool inside = model.keeps_state && room && !wave.bounded && !options.audio.carry;
  if (stream->carry.empty() && !inside && !hop) return std::nullopt;

  const auto silero = silero_sizes(*stream, wave, audio.rate());
  const std::int64_t context = silero ? silero->first - silero->second : 0;
  require(room || hop || silero,
          fmt::format("the model carries state, and input '{}' takes any length; give the samples in a chunk with "
                      "--hop, or take each clip whole with --carry off",
                      wave.name));
  stream->window = room && !(wave.bounded && hop) ? *room : hop ? *hop + context : silero->first;
  stream->hop = hop.value_or(silero && stream->window == silero->first ? silero->second : stream->window);
  require(
      stream->hop >= 1 && stream->hop <= stream->window && stream->window <= kMostAudioSamples,
      fmt::format("--hop must be from 1 to the {} samples of a chunk", std::min(stream->window, kMostAudioSamples)));
  return stream;
}

void add_first_state(InputOptions& options, const Stream& stream, const std::vector<TensorInfo>& inputs) {
  for (const protocol::Carry& carry : stream.carry) {
    const std::size_t place = *input_named(carry.input, inputs);
    const TensorInfo& state = inputs[place];
    const auto gives_it = [&](const InputFile& file) { return input_named(file.name, inputs) == place; };
    if (std::ranges::any_of(options.files, gives_it)) continue;
    const bool shifted = state.quantization && !state.quantization->zero_points.empty();
    if (!sets_input(options.fills, place, inputs))
      options.fills[state.name] = std::to_string(shifted ? state.quantization->zero_points.front() : 0);
    if (std::ranges::count(state.shape, kDynamic) != 1) continue;
    Shape& shape = options.shapes[state.name] = state.shape;  // its one open axis is the batch
    std::ranges::replace(shape, kDynamic, 1);
  }
}

}  // namespace nndyno
