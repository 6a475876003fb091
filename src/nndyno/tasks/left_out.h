// What eval and score pass over.
#pragma once

#include "nndyno/core/boxes.h"
#include "nndyno/result/document.h"
#include "nndyno/samples/model_samples.h"

namespace nndyno {

// The parts of a dataset that no figure counts. A gate fails while there are any.
class LeftOut {
 public:
  // Gives a warning of "WHAT (count): a, b and 7 more", unless there is no name.
  void add(Doubt kind, std::string_view what, std::span<const std::string> names);

  void add_unread(const ImageFolder& folder);
  void add_strays(const BoxTruth& truth);
  void add_broken(std::span<const std::string> broken, SampleKind kind = SampleKind::images);

  std::int64_t count() const { return count_; }
  const std::vector<Warning>& warnings() const { return warnings_; }
  std::string text() const;

 private:
  std::int64_t count_ = 0;
  std::vector<Warning> warnings_;
};

// Each distinct one, in order.
std::vector<std::string> id_names(std::vector<std::int64_t> ids);

}  // namespace nndyno
