#include "nndyno/metrics/macro_f1.h"

namespace nndyno {

void MacroF1::add(int truth, std::optional<int> answer) {
  ++(answer == truth ? classes_[truth].right : classes_[truth].wrong);
  if (answer && answer != truth) ++classes_[*answer].wrong;
}

double MacroF1::value() const {
  double sum = 0;
  for (const auto& [number, counts] : classes_)
    sum += static_cast<double>(2 * counts.right) / static_cast<double>(2 * counts.right + counts.wrong);
  return sum / static_cast<double>(classes_.size());
}

}  // namespace nndyno
