// `tune --save`: a folder with the chosen model, and all that belongs beside it.
#pragma once

#include "nndyno/measure/tune/quantize/copies.h"

namespace nndyno {

// Its tokeniser, its configs and the like.
void copy_companions(const Model& model, const Path& folder);

// Empties the folder of what an earlier run saved there. Throws if it holds anything else.
void clear_saved(const Path& folder);

// A quantised copy takes the name of its original's file. Returns the source that names the saved model.
std::string save_model(const Model& model, const QuantizedCopies* copies, const TuneOptions& options);

}  // namespace nndyno
