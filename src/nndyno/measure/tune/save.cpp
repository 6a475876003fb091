#include "nndyno/measure/tune/save.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/saved_folder.h"

namespace nndyno {

std::string save_model(const Model& model, const QuantizedCopies* copies, const Path& folder) {
  std::vector<const Model*> files{model.parts ? model.parts->encoder.get() : &model};
  for (const ModelPtr& decoder : model.parts ? model.parts->decoders : std::vector<ModelPtr>()) {
    if (decoder.get() != files.front()) files.push_back(decoder.get());
  }
  std::vector<std::string> names;
  replace_saved_folder(folder, [&](const Path& draft) {
    for (const Model* file : files) {
      const QuantizedCopies::Copy* copy = copies != nullptr ? copies->copy_at(file->path) : nullptr;
      const Path name = (copy != nullptr ? copy->original->path : file->path).filename();
      names.push_back(name);
      copy_model(*file, draft / name);
      if (copy == nullptr) continue;
      std::filesystem::create_directories(draft / "remake");
      write_file(draft / "remake" / fmt::format("quantize_{}.py", name.stem().string()), copy->recipe.script);
      if (copy->recipe.calibrated)
        write_file(draft / "remake" / copies->ranges().filename(), FileBytes(copies->ranges()).bytes());
    }
    copy_companions(model, draft);
  });
  return folder / join(names, "+");
}

}  // namespace nndyno
