// What results say of audio, and of the parts of an encoder with its decoder.
#pragma once

#include "nndyno/report/views/timed.h"

namespace nndyno {

// Its time against that of its audio, and where its time goes. Empty if it has neither audio nor parts.
Page speech_lines(const Result& result);

// A row for each part of each result, with its verdict.
void add_parts_table(Page& page, const Document& document, const TimeUnit& unit);

// "features 2%, encoder 68%, decoder 30%"
std::string part_shares(const Result& result);

// The samples with the most wrong words, each with its truth above its answer.
void add_aligned_words(Page& page, const WorstSamples& worst, std::size_t most);

// Says so where a model in parts wrote far more or fewer tokens than its baseline, since its time is of other work.
Page length_lines(const Document& document);

}  // namespace nndyno
