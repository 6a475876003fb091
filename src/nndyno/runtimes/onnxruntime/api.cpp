#include "nndyno/runtimes/onnxruntime/api.h"

#include <cstdio>

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::ort {
namespace {

constexpr int kOldestMinor = 15;

thread_local LogReader* log_reader = nullptr;

void log(void* /*context*/, OrtLoggingLevel /*level*/, const char* /*category*/, const char* /*id*/,
         const char* /*place*/, const char* message) {
  if (log_reader != nullptr) {
    log_reader->messages.emplace_back(message);
  } else {
    std::fprintf(stderr, "onnxruntime: %s\n", message);
  }
}

ErrorKind error_kind_of(OrtErrorCode code, std::string_view message) {
  const bool declined =
      mentions_any(message, {"is not a registered function/op", "no op registered", "official support",
                             "unsupported model ir version", "not supported in this build"});
  if (code == ORT_NOT_IMPLEMENTED || declined) return ErrorKind::unsupported;
  const bool at_fault = code == ORT_INVALID_ARGUMENT || code == ORT_NO_SUCHFILE || code == ORT_NO_MODEL ||
                        code == ORT_INVALID_PROTOBUF || code == ORT_INVALID_GRAPH;
  // A kernel that gives up in the middle of a run may use any of those codes.
  return at_fault && !message.starts_with("Non-zero status") ? ErrorKind::bad_input : ErrorKind::failed;
}

}  // namespace

Api::Api(const std::string& location) : library_(find_library(location, library_file("onnxruntime"))) {
  const OrtApiBase* base = library_.function<decltype(OrtGetApiBase)>("OrtGetApiBase")();
  version_ = base->GetVersionString();
  const auto parts = split(version_, '.');
  minor_ = parts.at(0) == "1" ? static_cast<int>(parse_integer(parts.at(1)).value_or(0)) : ORT_API_VERSION;
  if (since(kOldestMinor)) table_ = base->GetApi(std::min(minor_, ORT_API_VERSION));
  if (table_ == nullptr) throw Error(ErrorKind::unsupported, "onnxruntime " + version_ + " is older than 1.15");
  environment_ = get<OrtEnv*>(table_->CreateEnvWithCustomLogger, log, nullptr, ORT_LOGGING_LEVEL_ERROR, "nndyno");
  check(table_->DisableTelemetryEvents(environment_));
  allocator_ = get<OrtAllocator*>(table_->GetAllocatorWithDefaultOptions);
}

std::string Api::take(char* text) const {
  std::string copy = text;
  allocator_->Free(allocator_, text);
  return copy;
}

Error Api::error_of(OrtStatus* status) const {
  const Owned<OrtStatus> owned(status, table_->ReleaseStatus);
  const OrtErrorCode code = table_->GetErrorCode(status);
  const std::string message = join(split(trim(table_->GetErrorMessage(status)), '\n'), " ");
  return {error_kind_of(code, message), message, code};
}

LogReader::LogReader() { log_reader = this; }
LogReader::~LogReader() { log_reader = nullptr; }

}  // namespace nndyno::runtimes::ort
