#pragma once

#include <span>

#include "nndyno/result/document.h"

namespace nndyno::comparing {

// A model's name and its source.
using ModelId = std::pair<std::string, std::string>;

// The new name of each old model whose file is still there under another: a name grows when a second file claims it,
// and earlier releases left a subfolder out of it.
std::map<ModelId, std::string> find_renames(std::span<const Document> old, std::span<const Document> fresh);

}  // namespace nndyno::comparing
