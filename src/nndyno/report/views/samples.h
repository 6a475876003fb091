// What results were measured on.
#pragma once

#include "nndyno/report/views/parts.h"

namespace nndyno {

// "ids int64 1x64, mask int64 1x64", and no more than a few.
std::string tensors_text(const std::optional<std::vector<TensorInfo>>& tensors);

// "preprocessing: inception (square, crop 0.875, ...)"
std::string preprocess_text(const Preprocess& preprocess);

// "100 texts"; of one that is not known, "100 images", as the first release had no other kind.
std::string sample_count_text(const Result& result, std::int64_t count);

// A line or two for each model: its samples and how they were prepared, or the shapes that were generated.
void add_sample_lines(Page& page, const Document& document);

// The mean over the samples, and against their size. `label_of` names a result.
void add_sample_tables(Page& page, const Document& document, const TimeUnit& unit,
                       const std::function<std::string(const Result&)>& label_of);

}  // namespace nndyno
