#include "nndyno/result/outcome.h"

#include <algorithm>

namespace nndyno {

int exit_status(const Result& result) {
  if (result.support == Support::unsupported) return 0;         // an answer to the question asked
  if (result.candidate && !cut_short(result.status)) return 0;  // and so is a setting that does not work
  switch (result.status) {
    case Status::ok:
    case Status::skipped:
      return 0;
    case Status::wrong_output:
    case Status::leaked:
      return 1;
    default:
      return result.fault ? exit_status(result.fault->kind) : 1;
  }
}

bool never_worked(const Result& result) {
  if (result.status == Status::wrong_output || result.status == Status::leaked) return true;
  const auto& fault = result.fault;
  if (!fault || fault->kind == ErrorKind::bad_input || cut_short(result.status)) return false;
  const bool killed = fault->signal == "SIGKILL" || fault->signal == "SIGTERM";
  const bool ran = result.latency || result.evaluation || fault->iteration > 1;
  return !killed && !ran;
}

int exit_status(ErrorKind kind) { return kind == ErrorKind::interrupted ? 130 : kind == ErrorKind::bad_input ? 2 : 3; }

int exit_status(const Document& document) {
  int status = 0;
  for (const Result& result : document.results) status = std::max(status, exit_status(result));
  for (const DeviceRecord& device : document.devices) {
    if (device.fault) status = std::max(status, exit_status(device.fault->kind));
  }
  if (document.search && !document.choice) return std::max(status, 1);
  const auto skipped = std::ranges::count(document.results, Status::skipped, &Result::status);
  if (skipped > 0 && skipped == std::ssize(document.results) && !document.settings.contains("shard"))
    return 2;  // no target reads any model
  return document.partial ? std::max(status, 1) : status;
}

}  // namespace nndyno
