// Where the samples come from, and how they are prepared.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nndyno/core/records.h"

namespace nndyno {

struct InputFile {
  std::string name;  // empty: an .npz names its own arrays, and other files go to the inputs in order
  std::string path;
  bool only_images = false;  // a folder's other files are no samples, however many they are
};

// A preset, and the parts of it to change.
struct PreprocessOptions {
  std::optional<std::string> preset;  // absent: the usual one for the model's form
  std::optional<Framing> framing;
  std::optional<double> crop;
  std::optional<ResizeFilter> filter;
  std::optional<std::vector<double>> mean;  // one number or three
  std::optional<std::vector<double>> deviation;
  std::optional<ChannelOrder> channels;
  bool operator==(const PreprocessOptions&) const = default;
};

// What is absent comes from the files beside the model.
struct TextOptions {
  std::optional<std::string> tokenizer;  // a file, its folder, or hf:OWNER/REPO
  std::vector<std::string> columns;      // of a table: the text's, or the two of a pair
  std::optional<std::int64_t> max_tokens;
  bool operator==(const TextOptions&) const = default;
};

struct AudioOptions {
  std::optional<std::int64_t> sample_rate;
  std::optional<bool> normalize;    // each clip to a mean of 0 and a variance of 1
  std::optional<std::int64_t> hop;  // the new samples in each chunk of a stream
  // The input that each output becomes in the next chunk. Absent: by names and shapes. Empty: there is no state.
  std::optional<std::map<std::string, std::string>> carry;
  std::optional<std::int64_t> output_rate;  // of the audio that a model makes
  bool operator==(const AudioOptions&) const = default;
};

// For an encoder with its decoder. The rest comes from its generation_config.json.
struct DecodingOptions {
  std::optional<std::string> language;  // a code, such as "de"; absent: a multilingual model detects it
  bool greedy = false;                  // even where that file asks for beams or sampling
};

// Where a model's inputs come from. Those with no file are generated. An empty name stands for a model's only input.
struct InputOptions {
  std::vector<InputFile> files;
  std::map<std::string, Shape> shapes;
  std::map<std::string, std::int64_t> dims;  // by symbolic name
  std::map<std::string, std::string> fills;  // "16000", "0..255", "0.6,1,0.8", or the text of a string input
  std::uint64_t seed = 0;
  PreprocessOptions image;
  std::optional<Size> size;  // of an image, where the model leaves it open
  TextOptions text;
  AudioOptions audio;
  std::optional<std::int64_t> count;  // use only this many of the samples, chosen by the seed
  DecodingOptions decoding;
};

}  // namespace nndyno
