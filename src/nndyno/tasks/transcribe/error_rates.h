#pragma once

#include <array>

#include "nndyno/result/document.h"
#include "nndyno/stats/mean.h"

namespace nndyno {

using Words = std::vector<std::string>;

// Word and letter error rates. Errors are pooled over the samples, which are what is independent.
class ErrorRates {
 public:
  // Returns its count of wrong words.
  std::int64_t add(const std::string& sample, const Words& truth, const Words& answer);
  // After add(), with the first subject's count on that sample.
  void pair_with(std::int64_t theirs);

  std::optional<double> word_rate() const;
  void describe(Result& result) const;

 private:
  struct Counts {
    std::int64_t errors = 0;
    std::int64_t length = 0;
  };
  struct Rate {
    Counts all;
    GroupedMean mean;

    void add(Counts sample);
    void record(Result& result, const std::string& key, const std::string& unit) const;
  };

  AccuracyComparison comparison() const;

  Rate words_;
  Rate letters_;
  Counts last_;
  std::int64_t samples_ = 0;
  std::array<Counts, 20> groups_{};
  std::multimap<std::int64_t, WorstSample, std::greater<>> worst_;

  GroupedMean difference_;
  std::vector<std::int64_t> differences_;  // that are not 0
  std::int64_t paired_ = 0;
  std::int64_t paired_words_ = 0;
};

}  // namespace nndyno
