// The models and targets that several documents measured, each with its speed and its accuracy.
#pragma once

#include <span>

#include "nndyno/report/report.h"

namespace nndyno {

struct Measurement {
  const Document* document = nullptr;
  const Result* result = nullptr;
  std::size_t number = 0;  // the document's, from 1
};

// It has at least one of the two. It has both only if they are of the same bytes, target, machine and work.
struct Contender {
  std::optional<Measurement> speed;     // from bench or generate
  std::optional<Measurement> accuracy;  // from eval or score

  const Measurement& any() const { return speed ? *speed : *accuracy; }
};

std::vector<Contender> contenders_in(std::span<const Document> documents);

// "local (AMD EPYC 7763)"
std::string machine_text(const Measurement& measurement);

// "247 images", or "generated inputs"
std::string inputs_text(const Measurement& measurement);

// One table, and notes on where its figures come from. Empty if there are none.
Page candidates_page(std::span<const Document> documents, const std::vector<Contender>& contenders);

struct Advice {
  Page lines;
  std::vector<const Document*> sources;
};

// What to choose, wherever speed and accuracy were both held against the same baseline.
Advice advice_on(const std::vector<Contender>& contenders);

}  // namespace nndyno
