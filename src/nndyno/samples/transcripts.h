// What is said in each clip.
#pragma once

#include <set>

#include "nndyno/samples/source/column.h"

namespace nndyno {

struct Transcripts {
  std::map<std::size_t, std::string> texts;  // by the sample's place
  std::vector<std::string> missing;          // rows that name no clip
  std::set<Path> files;                      // that were read
};

// `truth` is a table, JSON Lines, or a folder with a text for each clip or with LibriSpeech's tables. With none, that
// folder is the clips' own, and may hold no transcript. For samples of text, it has a line for each.
Transcripts read_transcripts(const SampleColumn& samples, const std::optional<std::string>& truth,
                             const std::optional<std::string>& column);

}  // namespace nndyno
