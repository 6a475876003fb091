#pragma once

#include <span>

#include "nndyno/result/document.h"

namespace nndyno::comparing {

// A result, and the document that holds it.
struct StoredResult {
  const Document* document = nullptr;
  const Result* result = nullptr;
  std::string name;  // its full name, as the new side has it
};

using Repeats = std::vector<StoredResult>;

// The runs of one command, for one model on one target and one device. A side is empty if the result is new, or gone.
struct Match {
  Repeats old;
  Repeats fresh;
  bool in_pairs = false;  // one result a side, whose processes and rounds took turns
};

// In the order in which they first appear. What was skipped is not there.
std::vector<Match> match_results(std::span<const Document> old, std::span<const Document> fresh);

// Joins a result that vanished with a new one of another name, if they are the only such on their runtime and device.
void join_replacements(std::vector<Match>& matches);

// What differs between the sides besides their figures.
std::vector<Difference> differences_of(const Match& match);

// What differs among the runs of one side, which are taken for repeats.
std::vector<std::string> inconsistencies_of(const Repeats& side);

}  // namespace nndyno::comparing
