// What a result was measured on. docs/result.schema.json describes each key.
#pragma once

#include "nndyno/data/image/preprocess.h"

namespace nndyno {

NNDYNO_ENUM(SampleKind, generated, arrays, images, text, audio)

// The timed samples whose sizes lie in one range.
struct SizeLatency {
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::int64_t samples = 0;
  double mean_ns = 0;
  NNDYNO_FIELDS(least, most, samples, mean_ns)
};

struct SampleRecord {
  SampleKind kind = SampleKind::generated;
  std::int64_t count = 1;
  std::int64_t used = 1;
  std::int64_t broken = 0;
  std::int64_t batch = 1;
  std::optional<bool> fixed_shapes;
  std::optional<Preprocess> preprocess;
  std::optional<std::string> preparation;  // of text or audio, in words
  std::optional<std::string> size_of;      // the input whose elements are a sample's size
  std::optional<std::vector<SizeLatency>> by_size;
  NNDYNO_FIELDS(kind, count, used, broken, batch, fixed_shapes, preprocess, preparation, size_of, by_size)
};

}  // namespace nndyno
