#include "nndyno/engine/parts/parts.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/facts.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/store/sha256.h"

namespace nndyno {
namespace {

void add_part(Model& whole, const Model& part) {
  const auto files_of = [](const Model& model) {
    const ModelRecord& record = model.record;
    return record.files.value_or(std::vector<FileRecord>{{model.path.filename(), *record.sha256, *record.size_bytes}});
  };
  ModelRecord& record = whole.record;
  record.files = files_of(whole);
  for (FileRecord file : files_of(part)) {
    file.name = (part.path.parent_path() / file.name).lexically_proximate(whole.path.parent_path());
    record.files->push_back(std::move(file));
  }
  record.sha256 = sha256_of_text(*record.sha256 + *part.record.sha256);
  *record.size_bytes += *part.record.size_bytes;

  ModelSummary& summary = whole.summary;
  summary.quantized |= part.summary.quantized;
  if (!summary.activation_precision) summary.activation_precision = part.summary.activation_precision;
  if (!summary.product_precision) summary.product_precision = part.summary.product_precision;
  for (const auto counts : {&ModelSummary::operators, &ModelSummary::weights}) {
    for (const auto& [type, count] : part.summary.*counts) (summary.*counts)[type] += count;
  }
}

// As the user could name it.
std::string source_of(const ModelPtr& encoder, const std::vector<ModelPtr>& decoders) {
  std::string source = encoder->record.source;
  for (const ModelPtr& decoder : decoders) {
    const Path own = decoder->record.source;
    const bool beside = own.parent_path() == Path(encoder->record.source).parent_path();
    if (decoder != encoder) source += "+" + (beside ? own.filename() : own).string();
  }
  return source;
}

}  // namespace

std::string name_by_parts(const Model& whole) {
  const Parts& parts = *whole.parts;
  return Path(parts.encoder->record.source).stem().string() + "+" +
         Path(parts.decoders.front()->record.source).stem().string();
}

Model joined(const ModelPtr& encoder, const std::vector<ModelPtr>& decoders, const PartOptions& options) {
  Model whole = *encoder;
  const auto parts = std::make_shared<Parts>(Parts{encoder, decoders, options});
  whole.parts = parts;
  whole.record.source = source_of(encoder, decoders);
  whole.record.parts = {{encoder->record.source, decoders.back()->record.source}};
  for (const ModelPtr& decoder : decoders) {
    if (!whole.error) whole.error = decoder->error;
  }
  if (whole.error) return whole;
  try {
    const std::optional<std::int64_t> room = read_calls(*parts);
    const ModelFacts facts = facts_of(whole);
    read_token_rules(*parts, facts, room);
    std::vector<TensorInfo> inputs = encoder_signature(*parts).inputs;
    if (inputs.size() == 1 && inputs[0].shape.size() == 3 && !wave_axis(inputs[0])) {
      parts->calls.mel = mel_for(inputs[0], facts.audio_config());
      require(parts->calls.mel.has_value(),
              fmt::format("its encoder takes {}, and no preprocessor_config.json of a Whisper says how that is made; "
                          "copy the model's own beside it",
                          type_text(inputs[0])));
      inputs = {{.name = protocol::kWaveInput, .dtype = DType::float32, .shape = {1, kDynamic}}};
    }
    whole.summary.signatures = {
        {"", inputs, {{.name = protocol::kTokensOutput, .dtype = DType::int64, .shape = {1, kDynamic}}}}};
    for (const ModelPtr& decoder : decoders) {
      if (decoder != encoder) add_part(whole, *decoder);
    }
  } catch (const Error& error) {
    whole.error = {error.kind(), fmt::format("{}: {}", whole.record.source, error.what())};
  }
  return whole;
}

}  // namespace nndyno
