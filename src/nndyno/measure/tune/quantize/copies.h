// The quantised copies that `tune --quantize` makes of its reference.
#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/tune/quantize/recipes.h"
#include "nndyno/samples/order.h"

namespace nndyno {

class QuantizedCopies {
 public:
  struct Copy {
    ModelPtr original;
    Recipe recipe;
    ModelPtr model;
  };

  // Makes them, in a folder that lasts as long as this does. Throws if there is none.
  QuantizedCopies(const Job& reference, const TuneOptions& options, const Machine& machine, Device& device);

  // Of a model in parts, each differs from the reference in one part.
  const std::vector<ModelPtr>& candidates() const { return candidates_; }
  std::span<const SampleKey> calibration_samples() const { return calibration_; }
  Path calibration_folder() const { return folder_.path() / "calibration"; }
  // Null for a file of the user's.
  const Copy* copy_at(const Path& file) const;

  // Adds the recipes that failed, and names each copy by its origin, since its file will be gone.
  void describe(Document& document) const;

 private:
  void quantize_part(const std::vector<ModelPtr>& files, bool decoder);
  ModelPtr quantize(const ModelPtr& original, const Recipe& recipe);

  const Job& reference_;
  const TuneOptions& options_;
  Device& device_;
  RecipeNeeds needs_;
  TemporaryDirectory folder_;
  std::vector<Copy> copies_;
  std::vector<ModelPtr> candidates_;
  std::vector<Result> failures_;
  std::vector<SampleKey> calibration_;
};

}  // namespace nndyno
