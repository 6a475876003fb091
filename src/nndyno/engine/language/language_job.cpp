#include "nndyno/engine/language/language_job.h"

#include <fmt/format.h>

#include <random>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/samples/npy.h"

namespace nndyno {
namespace {

bool may_be_decoder(const Model& model) try {
  if (!model.error && !model.summary.signatures.empty()) convention_of(model, model.summary.signatures);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

std::vector<ModelPtr> find_decoders(const std::vector<std::string>& sources, Device& device,
                                    const AdapterFormats& adapter_formats) {
  require(!sources.empty(), "no model was named");
  std::vector<Model> models;
  std::vector<NameChoices> choices;
  for (const std::string& source : sources) {
    std::vector<ModelPtr> found = find_models({source}, device, adapter_formats);
    const auto others = std::ranges::stable_partition(found, [](const ModelPtr& one) { return may_be_decoder(*one); });
    std::vector<std::string> left;
    if (others.size() < found.size()) {  // otherwise each says why it is none
      for (const ModelPtr& other : others) left.push_back(other->path.filename());
      found.erase(others.begin(), others.end());
    }
    std::erase_if(left, [](const std::string& name) { return name.ends_with("tokenizer.xml"); });
    for (const ModelPtr& one : found) {
      Model& model = models.emplace_back(*one);
      if (!left.empty()) model.folder_warnings.push_back(passed_over(source, "models that are no decoders", left));
      const Path folder = std::filesystem::absolute(Path(source) / "").lexically_normal().parent_path();
      choices.push_back(!model.from_folder ? name_choices(source)
                        : found.size() > 1 ? name_choices(model.path, source)
                                           : NameChoices{folder.filename(), source, model.path});
    }
  }
  std::vector<ModelPtr> named;
  for (std::string& name : choose_names(choices)) {
    models[named.size()].name = std::move(name);
    named.push_back(std::make_shared<const Model>(std::move(models[named.size()])));
  }
  return named;
}

Convention convention_of(const Job& job, Device& device) {
  if (!job.model->summary.signatures.empty()) return convention_of(*job.model, job.model->summary.signatures);
  Job copy = job;
  const Session session(device, copy);
  return convention_of(*job.model, {{"", session.inputs(), session.outputs()}});
}

void require_room(const Job& job, const Convention& convention, std::int64_t tokens, std::string_view need,
                  std::string_view advice) {
  if (tokens <= convention.context.value_or(tokens)) return;
  throw bad_input(fmt::format("{} has a context of {} tokens, by {}, and {} {}; {}", job.model->record.source,
                              *convention.context, convention.context_source, need, tokens, advice));
}

void require_tokens(const Job& job, const Convention& convention, const TokenIds& tokens) {
  if (tokens.empty() || std::ranges::max(tokens) < convention.vocabulary.value_or(INT32_MAX)) return;
  throw bad_input(fmt::format("{} has no token {}, since its vocabulary has {}; are the ids from its own tokeniser?",
                              job.model->record.source, std::ranges::max(tokens),
                              convention.vocabulary.value_or(INT32_MAX)));
}

protocol::Decoder decoder_of(const Convention& convention, std::int64_t capacity, const Target& target) {
  protocol::Decoder decoder = convention.decoder;
  decoder.capacity = convention.fixed_capacity ? convention.context.value_or(capacity) : capacity;
  // As onnxruntime-genai sizes it, but never below the window, which the runtime refuses.
  const std::int64_t slack =
      convention.slack.value_or(lowercase(target.accelerator.value_or("cpu")).starts_with("cpu") ? 16 : 0);
  const std::int64_t kept = std::clamp(capacity, convention.window, convention.window + slack);
  for (const std::size_t i : convention.sliding) {
    protocol::CacheTensor& each = decoder.cache_tensors[i];
    std::ranges::replace(each.input.shape, 0, kept);
    if (each.in_place) each.in_place = each.input.shape;
    decoder.overwrites |= kept < capacity;
  }
  for (protocol::CacheTensor& each : decoder.cache_tensors) {
    if (each.in_place) std::ranges::replace(*each.in_place, kDynamic, decoder.capacity);
  }
  return decoder;
}

std::optional<std::int64_t> cache_bytes_of(const Job& job, const protocol::Decoder& decoder, bool in_place,
                                           std::int64_t length) {
  const Settings& in_force = job.result.in_force->settings;
  if (in_force.contains("kv_cache_bytes")) return parse_integer(in_force.at("kv_cache_bytes"));
  std::int64_t bytes = 0;
  for (const protocol::CacheTensor& each : decoder.cache_tensors) {
    TensorInfo full = each.input;
    std::ranges::replace(full.shape, 0, in_place ? decoder.capacity : length);
    bytes += static_cast<std::int64_t>(byte_size(full));
  }
  if (bytes > 0) return bytes;
  const DecoderFacts facts = job.model->summary.decoder.value_or(DecoderFacts());
  if (!facts.cache_values_per_token) return facts.cache_bytes;
  const auto bits = in_force.contains(kCacheValueBits) ? parse_integer(in_force.at(kCacheValueBits)) : std::nullopt;
  if (!bits) return std::nullopt;
  return *facts.cache_values_per_token * length * *bits / 8 + facts.cache_bytes.value_or(0);
}

// A GGUF file's cache is as long as the run that it is compiled for. The others are compiled as they are.
std::vector<TensorInfo> compile_inputs(const Model& model, const protocol::Decoder& decoder) {
  if (model.summary.format != ModelFormat::gguf) return {};
  std::vector<TensorInfo> inputs = model.summary.signatures.front().inputs;
  inputs.front().shape.back() = decoder.capacity;
  return inputs;
}

TokenIds seeded_tokens(std::int64_t count, std::int64_t vocabulary, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  TokenIds tokens(count);
  for (std::int64_t& token : tokens) token = static_cast<std::int64_t>(random() % vocabulary);
  return tokens;
}

std::vector<TokenIds> read_token_ids(const Path& file) {
  const Tensor array = read_npy(file);
  const Shape& shape = array.info.shape;
  require(is_integer(array.info.dtype) && !shape.empty() && !array.data.empty(),
          fmt::format("{} is {}, and token ids are a list of integers", file.string(), type_text(array.info)));
  const std::vector<double> numbers = real_values(array);
  require(std::ranges::min(numbers) >= 0 && std::ranges::max(numbers) < INT32_MAX,
          file.string() + " holds a number that is no token id; take out any padding and masked labels");
  std::vector<TokenIds> rows;
  for (auto first = numbers.begin(); first != numbers.end(); first += shape.back())
    rows.emplace_back(first, first + shape.back());
  return rows;
}

DecoderSession::DecoderSession(Device& device, Job& job, protocol::Decoder decoder)
    : Session(device, job, {.shapes = [&](const auto&) { return compile_inputs(*job.model, decoder); }}) {
  explain();
  decoder.overwrites |= says(job.result.in_force, "cache_overwrites");
  started_ = worker().call(protocol::StartDecoder{std::move(decoder)});
}

}  // namespace nndyno
