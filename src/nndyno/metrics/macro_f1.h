#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace nndyno {

// The mean of F1 over the classes that occur, in the truth or among the answers.
class MacroF1 {
 public:
  void add(int truth, std::optional<int> answer);
  double value() const;

 private:
  struct Counts {
    std::int64_t right = 0;
    std::int64_t wrong = 0;  // missed, or falsely given
  };

  std::map<int, Counts> classes_;
};

}  // namespace nndyno
