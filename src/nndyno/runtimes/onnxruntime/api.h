// One loaded release of ONNX Runtime.
#pragma once

#include <onnxruntime_c_api.h>

#include "nndyno/runtimes/common/library.h"

namespace nndyno::runtimes::ort {

class Api {
 public:
  explicit Api(const std::string& location);

  const OrtApi* operator->() const { return table_; }
  const Library& library() const { return library_; }
  const std::string& version() const { return version_; }
  OrtEnv* environment() const { return environment_; }
  OrtAllocator* allocator() const { return allocator_; }
  const OrtMemoryInfo* host_memory() const { return allocator_->Info(allocator_); }

  // Release 1.N has the table's entries up to version N, and no more.
  bool since(int minor) const { return minor_ >= minor; }

  void check(OrtStatus* status) const {
    if (status != nullptr) throw error_of(status);
  }

  // Calls a function whose last parameter receives its result.
  template <class Result, class Function, class... Arguments>
  Result get(Function function, Arguments... arguments) const {
    Result result{};
    check(function(arguments..., &result));
    return result;
  }

  // Copies and frees a string that came from allocator().
  std::string take(char* text) const;

 private:
  Error error_of(OrtStatus* status) const;

  Library library_;
  const OrtApi* table_ = nullptr;
  std::string version_;
  int minor_ = 0;
  OrtEnv* environment_ = nullptr;
  OrtAllocator* allocator_ = nullptr;
};

// While it lives, what the runtime logs on this thread comes here instead of going to stderr.
struct LogReader {
  LogReader();
  LogReader(const LogReader&) = delete;
  ~LogReader();

  std::vector<std::string> messages;
};

}  // namespace nndyno::runtimes::ort
