// `tune --save`: the chosen model, and what makes it again.
#pragma once

#include "nndyno/measure/tune/quantize/copies.h"

namespace nndyno {

// A quantised copy takes the name of its original's file. Returns the source that names the saved model.
std::string save_model(const Model& model, const QuantizedCopies* copies, const Path& folder);

}  // namespace nndyno
