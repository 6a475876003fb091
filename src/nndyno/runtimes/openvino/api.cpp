#include "nndyno/runtimes/openvino/api.h"

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::openvino {
namespace {

// One line, without those that only name a place in OpenVINO's source.
std::string reason_in(std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string& line : split(message, '\n')) {
    const bool is_place = line.starts_with("Exception from ") || (line.starts_with("Check '") && line.ends_with(':'));
    if (!is_place && !trim(line).empty()) lines.emplace_back(trim(line));
  }
  return lines.empty() ? std::string(trim(message)) : join(lines, " ");
}

}  // namespace

Error Api::error_of(ov_status_e status) const {
  // The last message is an older one when the C layer itself refused.
  const std::unique_ptr<const char, void (*)(const char*)> message(
      status == INVALID_C_PARAM ? nullptr : get_last_err_msg(), free);
  const std::string reason = reason_in(message ? message.get() : get_error_info(status));
  if (status == NOT_IMPLEMENTED ||
      mentions_any(reason, {"frontend api failed", "unsupported", "not support", "n't support"})) {
    return {ErrorKind::unsupported, reason, status};
  }
  const bool at_fault = mentions_any(reason, {"unable to read the model", "wrong value", "is incompatible"});
  return {at_fault ? ErrorKind::bad_input : ErrorKind::failed, reason, status};
}

}  // namespace nndyno::runtimes::openvino
