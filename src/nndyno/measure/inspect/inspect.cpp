#include "nndyno/engine/record.h"
#include "nndyno/measure/commands.h"

namespace nndyno {

Document inspect(const std::vector<std::string>& sources, const DeviceOptions& options) {
  Document document = begin_document("inspect");
  for (const ModelPtr& model : find_models(sources, Device(options))) {
    Result& result = document.results.emplace_back(Result{.name = model->name, .model = model->record});
    for (const Warning& warning : model->folder_warnings) warn_once(document, warning);
    if (model->error) {
      result.fail(*model->error);
    } else {
      result.summary = model->summary;
    }
  }
  return document;
}

}  // namespace nndyno
