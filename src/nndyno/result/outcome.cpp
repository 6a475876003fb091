#include "nndyno/result/outcome.h"

#include <algorithm>

#include "nndyno/result/asked.h"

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

bool failed_by_itself(const Result& result) {
  if (cut_short(result.status) || (result.status == Status::hung && result.latency)) return false;
  const auto& fault = result.fault;
  if (!fault) return result.status != Status::ok && result.status != Status::failed;
  return fault->kind != ErrorKind::bad_input &&
         (result.status == Status::hung || (fault->signal != "SIGKILL" && fault->signal != "SIGTERM"));
}

std::string full_name(const Result& result) {
  return result.stress ? result.name + " (" + std::string(name_of(result.stress->scenario)) + ")" : result.name;
}

std::string failure_text(const Result& result) {
  std::string reason = result.reason.value_or("");
  if (result.fault && (result.status == Status::hung || result.fault->signal)) return reason;
  return std::string(name_of(result.status)) + ": " + reason;
}

const LimitCheck* unjudged_limit(const Result& result) {
  if (!result.limits || std::ranges::count(*result.limits, Ruling::broken, &LimitCheck::ruling) > 0) return nullptr;
  const auto check = std::ranges::find(*result.limits, Ruling::cannot_tell, &LimitCheck::ruling);
  return check == result.limits->end() ? nullptr : &*check;
}

bool ran_unchecked(const Result& result) {
  const bool evaluated = result.metrics && result.metrics->size() > result.metrics->count("speedup");
  return result.status == Status::ok && !result.output_checks && !evaluated;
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
  if (skipped > 0 && skipped == std::ssize(document.results) && !asked_of(document).shard)
    return 2;  // no target reads any model
  return document.partial ? std::max(status, 1) : status;
}

}  // namespace nndyno
