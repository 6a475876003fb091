// The quantised copies that `tune --quantize` makes of its reference.
#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/tune/quantize/mixes.h"
#include "nndyno/measure/tune/quantize/recipes.h"

namespace nndyno {

class QuantizedCopies {
 public:
  struct Copy {
    ModelPtr original;
    Recipe recipe;
    ModelPtr model;
    bool mixable = false;          // its layers can return to float
    std::shared_ptr<Mixes> mixes;  // shared with those that were made from it, or it from
    int generation = 0;
  };

  // Makes them, in a folder that lasts as long as this does. Throws if there is none.
  QuantizedCopies(const Job& reference, const TuneOptions& options, const Machine& machine, Device& device);

  // Of a model in parts, each differs from the reference in one part.
  const std::vector<ModelPtr>& candidates() const { return candidates_; }

  // The same with more layers in float, as Mixes::next chooses them. Null if there is none, or if it is no copy.
  // `exact` is the reference for quality.
  ModelPtr with_float_layers(const Model& model, const Job& exact, double error_share, double room);

  std::span<const SampleKey> withheld() const { return fitting_.keys; }
  // What the calibrated recipe found, which its script needs beside it.
  Path ranges() const { return folder_.path() / "ranges.json"; }
  // Null for a file of the user's.
  const Copy* copy_at(const Path& file) const;

  // Adds the recipes that failed, and names each copy by its origin, since its file will be gone.
  void describe(Document& document) const;

 private:
  void quantize_part(const std::vector<ModelPtr>& files, bool decoder);
  bool can_fit(const Model& part, const Recipe& recipe);
  Copy& quantize(const ModelPtr& original, const Recipe& recipe);
  ModelPtr named(Model model, const std::string& name) const;
  void note_failure(const std::string& name, const Model& original, const Recipe& recipe, const Error& error);

  const Job& reference_;
  const TuneOptions& options_;
  Device& device_;
  RecipeNeeds needs_;
  TemporaryDirectory folder_;
  std::deque<Copy> copies_;
  std::vector<ModelPtr> candidates_;
  std::vector<Result> failures_;
  FittingSamples fitting_;
};

}  // namespace nndyno
