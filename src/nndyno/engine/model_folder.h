// Which models a folder holds, and what each is called.
#pragma once

#include "nndyno/engine/adapter_formats.h"
#include "nndyno/os/file.h"
#include "nndyno/result/document.h"

namespace nndyno {

struct ModelFolder {
  std::vector<Path> models;  // with each broken link and closed folder that may be one, so that it fails by name
  std::vector<Path> others;
  std::vector<Warning> warnings;  // of what was passed over
};

// In and below the folder, in the order of their paths.
ModelFolder read_model_folder(const Path& folder, const AdapterFormats& adapter_formats);

// Counts the files, and names the first few. `what` follows the count, as in "models that no suite names".
Warning passed_over(const Path& folder, std::string_view what, const std::vector<std::string>& names);

// What a model may be called, the shortest first: its path from the folder that the user named, or else its file's
// name; that with the extension; and its whole path.
using NameChoices = std::vector<std::string>;
NameChoices name_choices(const Path& model, const std::optional<Path>& folder = std::nullopt);

// Each one's first choice, or a later one where that is another's too.
std::vector<std::string> choose_names(const std::vector<NameChoices>& choices);

}  // namespace nndyno
