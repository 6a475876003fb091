// The folder of --save: a model, and all that belongs beside it.
#pragma once

#include "nndyno/engine/models.h"

namespace nndyno {

// Files in it which are left to the caller.
inline constexpr const char* kSavedReport = "report.html";
inline constexpr const char* kSavedResult = "result.json";

// Throws unless the folder is new, empty, or holds only what an earlier --save wrote and none of these models.
void check_saved_folder(const Path& folder, const std::vector<ModelPtr>& models);

// Replaces what an earlier --save wrote with what `fill` writes, once that has returned.
void replace_saved_folder(const Path& folder, const std::function<void(const Path& draft)>& fill);

// With its external weights.
void copy_model(const Model& model, const Path& file);

// Its tokeniser, its configs and the like.
void copy_companions(const Model& model, const Path& folder);

}  // namespace nndyno
