#include "nndyno/core/containers.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/work.h"
#include "nndyno/measure/commands.h"
#include "nndyno/samples/slots.h"

namespace nndyno {
namespace {

// Of the first signature. A batch that is left open is 1.
void add_work(Result& result, const Model& model, const InputOptions& options, bool other_models) {
  if (model.summary.signatures.empty()) return;
  const Signature& signature = model.summary.signatures.front();
  const Slots slots(signature.inputs, options, other_models);
  result.warnings = slots.warnings;
  std::vector<TensorInfo> inputs = slots.infos();
  for (TensorInfo& input : inputs) {
    if (input.shape.size() > 1 && input.shape.front() == kDynamic) input.shape.front() = 1;
  }
  const std::vector<Tensor> run = mapped(inputs, [](const TensorInfo& input) { return Tensor{input}; });
  result.work = work_of(count_work(model, signature.name, {run}), inputs);
}

}  // namespace

Document inspect(const std::vector<std::string>& sources, const DeviceOptions& options, const InputOptions& inputs) {
  Document document = begin_document("inspect");
  const std::vector<ModelPtr> models = find_models(sources, Device(options));
  for (const ModelPtr& model : models) {
    Result& result = document.results.emplace_back(Result{.name = model->name, .model = model->record});
    for (const Warning& warning : model->folder_warnings) warn_once(document, warning);
    try {
      if (model->error) throw Error(*model->error);
      add_work(result, *model, {.shapes = inputs.shapes, .dims = inputs.dims}, models.size() > 1);
      result.summary = model->summary;
    } catch (const Error& error) {
      result.fail(error);
    }
  }
  return document;
}

}  // namespace nndyno
