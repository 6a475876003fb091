#pragma once

#include "nndyno/tasks/task.h"

namespace nndyno {

// Whether it holds floats, and all are NaN or infinity.
bool is_blank(const Tensor& output);

// Counts the samples that gave such an output. Two models that both do so are not alike, nor equally accurate.
class BlankOutputs {
 public:
  void add(const Task& task, const Sample& sample, const std::vector<Tensor>& outputs);
  std::optional<std::string> problem() const;

 private:
  std::int64_t count_ = 0;
  std::string output_;  // of the first
  std::string sample_;
};

}  // namespace nndyno
