#pragma once

#include <functional>

#include "nndyno/tokenizer/settings.h"

namespace nndyno::tokenizing {

using Normalizer = std::function<std::string(std::string_view)>;

struct BertRules {
  bool clean_text = true;
  bool space_chinese = true;
  bool strip_accents = true;
  bool lowercase = true;
};

Normalizer bert_normalizer(BertRules rules);

// From the whole of a tokenizer.json, and its config.
Normalizer read_normalizer(Settings file, Settings config);

}  // namespace nndyno::tokenizing
