// adapter.h for those who write an adapter in C++: derive from Runtime and Model, throw nndyno::Error to fail, and
// end with NNDYNO_EXPORT_ADAPTER(YourRuntime). adapter.h states what each call must do.
#pragma once

#include <memory>

#include "nndyno/adapter/marshal.h"
#include "nndyno/core/error.h"

namespace nndyno::adapter {

struct LoadRequest {
  std::string path;
  ByteView bytes;  // outlives the model
  std::string format;
  std::string accelerator;
  int threads = 1;
  bool fp16 = false;
  bool mmap = true;
  Settings options;
  bool fp32 = false;

  // Each throws if the option's value is not of that kind.
  std::optional<std::string> text(const std::string& key) const;
  std::optional<bool> flag(const std::string& key) const;
  std::optional<std::int64_t> integer(const std::string& key) const;
  std::optional<std::string> one_of(const std::string& key, const std::vector<std::string>& values) const;

  // The options that begin with `prefix`, without it.
  Settings under(std::string_view prefix) const;
};

struct CompileRequest {
  std::vector<TensorInfo> inputs;
  std::optional<std::string> cache_dir;
  bool profile = false;
  bool observe = false;
};

struct Feedback {
  std::string output;
  TensorInfo input;
  bool in_place = false;
  NndynoKeeping keeping = NNDYNO_FED_BACK;
};

using Inputs = std::span<const NndynoTensor* const>;

class Model {
 public:
  virtual ~Model() = default;

  virtual void compile(const CompileRequest& request) = 0;
  virtual InForce in_force() = 0;
  virtual std::vector<TensorInfo> inputs() = 0;
  virtual std::vector<TensorInfo> outputs() = 0;
  virtual void write_inputs(Inputs inputs) = 0;
  virtual void run() = 0;
  virtual void read_outputs(const NndynoSink& sink) = 0;  // send(sink, info, data) for each

  virtual void reset() {}
  virtual std::unique_ptr<Model> share();
  virtual std::vector<OperatorTime> take_profile();
  virtual void read_intermediates(const NndynoSink& sink);
  virtual std::unique_ptr<Model> feed_back(const std::vector<Feedback>& feedback);
  virtual void choose_method(const std::string& name);
  virtual void hold(const NndynoTensor& input, Model* from, const std::string& output);
};

// Constructed from its location, a std::string.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual RuntimeInfo describe() = 0;
  virtual std::unique_ptr<Model> load(const LoadRequest& request) = 0;
};

using OpenRuntime = std::unique_ptr<Runtime> (*)(const std::string& location);
const NndynoAdapter* function_table(OpenRuntime open);

}  // namespace nndyno::adapter

#define NNDYNO_EXPORT_ADAPTER(RuntimeClass)                                            \
  const NndynoAdapter* nndyno_adapter(void) {                                          \
    return nndyno::adapter::function_table(                                            \
        [](const std::string& location) -> std::unique_ptr<nndyno::adapter::Runtime> { \
          return std::make_unique<RuntimeClass>(location);                             \
        });                                                                            \
  }
