#pragma once

#include "nndyno/tasks/task.h"

namespace nndyno {

// The detail of an image's Sample: where it lay in a model's input.
struct ImageFrame {
  Size original;
  Size input;
  Placement placement;
  Preprocess preprocess;
  bool channels_first = false;
};

// A task whose samples are the images in a folder, each named from that folder on.
class ImageTask : public Task {
 public:
  std::vector<TensorInfo> shapes(const std::vector<TensorInfo>& declared) const override;
  Recipe recipe_for(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>& outputs,
                    const ModelFacts& model, std::vector<Warning>& warnings) const override;
  void check_flags(std::span<const Recipe> recipes) const override;
  LoadedSample load(std::int32_t index, std::span<const Recipe> recipes) const override;
  std::optional<std::string> input_problem(const std::vector<TensorInfo>& inputs) const override;
  std::optional<std::string> thumbnail(const std::string& sample) const override;

 protected:
  // `side` is for a model that leaves its size open. The options must outlive it.
  ImageTask(const EvalOptions& options, int side);

  // With --ovic, the one of that protocol.
  virtual Preprocess usual_preprocess(const TensorInfo& input, const std::vector<TensorInfo>& outputs) const = 0;
  bool follows_ovic() const { return options_.ovic; }
  const EvalOptions& options() const { return options_; }
  // For a truth that says where the images are.
  void read_images_from(Path folder) { folder_ = std::move(folder); }

 private:
  const EvalOptions& options_;
  Path folder_;
  Size size_;
};

// Among a recipe's inputs: the other may be DETR's mask of the pixels that are not padding.
const TensorInfo& image_input(const std::vector<TensorInfo>& inputs);

// A preset's values, with the whole image stretched over the input.
Preprocess stretched(std::string_view preset);

}  // namespace nndyno
