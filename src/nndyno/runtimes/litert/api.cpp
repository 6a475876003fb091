#include "nndyno/runtimes/litert/api.h"

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::litert {
namespace {

static_assert(sizeof(c::TensorType) == 72);

// LiteRT-LM's library has a LiteRT inside it, and is the only one that the makers' wheels have for Android.
Path main_library(const std::string& location) {
  for (const char* name : {"LiteRt", "litert-lm"}) {
    if (const auto found = library_below(location, library_file(name))) return std::filesystem::absolute(*found);
  }
  return find_library(location, library_file("LiteRt"));
}

bool is_litert_lm(const Library& library) { return library.if_present<void()>("litert_lm_engine_create") != nullptr; }

// It does not state its ABI.
std::string checked_lm_version(const Library& library) {
  const auto version = wheel_version(library.path(), "litert_lm_api");
  const auto parts = split(version.value_or("") + ".", '.');
  if (parts[0] == "0" && parse_integer(parts[1]) < 18)
    throw Error(ErrorKind::unsupported, "LiteRT-LM " + *version + " is older than 0.18; it can still run as tflite");
  return version ? "lm-" + *version : "lm";
}

std::optional<DelegationApi> delegation_api(const Library& library) {
  if (library.if_present<void()>("LiteRtCompiledModelGetDelegationMetrics") == nullptr) return std::nullopt;
  return DelegationApi{library};
}

std::string checked_version(const Library& library) {
  if (is_litert_lm(library)) return checked_lm_version(library);
  const std::string abi = Function<const char**>(library, "LiteRtGetRuntimeAbiVersion").get();
  if (!abi.starts_with("1.")) {
    throw Error(ErrorKind::unsupported, library.path().string() + " has LiteRT's ABI " + abi + "; nndyno knows 1.x");
  }
  return wheel_version(library.path(), "ai_edge_litert").value_or("abi-" + abi);
}

}  // namespace

Api::Api(const std::string& location)
    : library(main_library(location)), version(checked_version(library)), delegation(delegation_api(library)) {
  overhear_stderr();
}

bool Api::has_webgpu() const {
  return is_litert_lm(library) || library_below(library.path().parent_path(), "libLiteRtWebGpuAccelerator");
}

Error error_of(c::Status status, const std::string& reason) {
  if (mentions_any(reason, {"profile is not implemented"}))
    return {ErrorKind::unsupported, "this build's GPU accelerator has no profiler; profile on the CPU", status};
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
