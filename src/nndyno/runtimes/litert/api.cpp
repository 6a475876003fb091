#include "nndyno/runtimes/litert/api.h"

#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::litert {
namespace {

static_assert(sizeof(c::TensorType) == 72);

std::string checked_version(const Library& library) {
  const std::string abi = Function<const char**>(library, "LiteRtGetRuntimeAbiVersion").get();
  if (!abi.starts_with("1.")) {
    throw Error(ErrorKind::unsupported, library.path().string() + " has LiteRT's ABI " + abi + "; nndyno knows 1.x");
  }
  return wheel_version(library.path(), "ai_edge_litert").value_or("abi-" + abi);
}

}  // namespace

Api::Api(const std::string& location)
    : library(find_library(location, library_file("LiteRt"))), version(checked_version(library)) {
  overhear_stderr();
}

Error error_of(c::Status status, const std::string& reason) {
  const bool declined = mentions_any(
      reason, {"unresolved custom op", "didn't find op", "not supported", "unsupported", "select tensorflow op"});
  const ErrorKind kind = status == c::kUnsupported || declined ? ErrorKind::unsupported : ErrorKind::failed;
  return {kind, reason.empty() ? "LiteRT's status " + std::to_string(status) : reason, status};
}

void fail(c::Status status, const char* function) {
  const std::string reason = take_complaints();
  throw error_of(status, reason.empty() ? function + (" returned " + std::to_string(status)) : reason);
}

}  // namespace nndyno::runtimes::litert
