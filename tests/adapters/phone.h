// Stand-ins for the delegates that only a phone has append what they were asked for to the file $DELEGATE_LOG, and hand
// the work to the makers' XNNPACK.
#pragma once

#include <cstdlib>
#include <fstream>

#include "nndyno/runtimes/tflite/api.h"

namespace classic = nndyno::runtimes::tflite::c;

extern "C" {
classic::Delegate* TfLiteXNNPackDelegateCreate(const void* options);
void TfLiteXNNPackDelegateDelete(classic::Delegate* delegate);
}

inline std::ofstream delegate_log() {
  const char* const file = std::getenv("DELEGATE_LOG");
  return std::ofstream(file != nullptr ? file : "/dev/null", std::ios::app);
}

inline const char* or_none(const char* text) { return text != nullptr ? text : "none"; }
