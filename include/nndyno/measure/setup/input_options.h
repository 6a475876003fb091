#pragma once

#include <map>
#include <string>
#include <vector>

#include "nndyno/core/shape.h"

namespace nndyno {

struct InputFile {
  std::string name;  // empty: an .npz names its own arrays, and other files go to the inputs in order
  std::string path;
};

// Where a model's inputs come from. Those with no file are generated. An empty name stands for a model's only input.
struct InputOptions {
  std::vector<InputFile> files;
  std::map<std::string, Shape> shapes;
  std::map<std::string, std::int64_t> dims;  // by symbolic name
  std::map<std::string, std::string> fills;  // "16000", "0..255", or the text of a string input
  std::string preprocess = "inception";      // the preset for files that are images
  std::uint64_t seed = 0;
};

}  // namespace nndyno
