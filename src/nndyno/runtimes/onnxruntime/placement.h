// Which provider took each operator.
#pragma once

#include "nndyno/runtimes/onnxruntime/api.h"

namespace nndyno::runtimes::ort {

struct PlacedOperator {
  std::string type;
  std::string provider;
};

// From 1.24 a session can record where it put its operators. Older releases only log it, verbosely.
inline constexpr int kRecordsPlacement = 24;
std::vector<PlacedOperator> recorded_placement(const Api& api, const OrtSession* session);
std::vector<PlacedOperator> logged_placement(const std::vector<std::string>& log);

}  // namespace nndyno::runtimes::ort
