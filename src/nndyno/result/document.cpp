#include "nndyno/result/document.h"

namespace nndyno {

void Result::fail(const Error& error) {
  // Each kind of error but bad_input has a status of its own name.
  status = enum_named<Status>(name_of(error.kind())).value_or(Status::failed);
  reason = error.what();
  fault = fault_of(error);
}

RoundMedians round_medians(const std::vector<ProcessRecord>& processes) {
  RoundMedians medians;
  for (const ProcessRecord& process : processes) {
    auto& of_process = medians.emplace_back();
    for (const RoundRecord& round : process.rounds) of_process.push_back(round.median_ns);
  }
  return medians;
}

}  // namespace nndyno
