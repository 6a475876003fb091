// COCO's average precision and recall of boxes.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "nndyno/core/boxes.h"

namespace nndyno {

inline constexpr std::array kBoxFigures{"AP",  "AP50", "AP75",  "APs", "APm", "APl",
                                        "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"};

struct BoxScores {
  std::array<double, kBoxFigures.size()> figures{};  // NaN where there is no object to find
  std::vector<double> precision_50;                  // at an overlap of 0.5, for each recall from 0 to 1 in 101 steps
  std::vector<double> precision_75;
  std::int64_t objects = 0;  // crowds aside
};

struct BoxEvaluation {
  BoxScores overall;
  std::vector<BoxScores> categories;  // in the truth's order
};

// `counted` tells for each of the truth's images whether it takes part; empty stands for all. Detections of a
// category that the truth lacks are passed over.
BoxEvaluation score_boxes(const BoxTruth& truth, std::span<const Detection> detections,
                          const std::vector<bool>& counted = {});

}  // namespace nndyno
