// OpenVINO's core: its devices, their properties, and reading and compiling models.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/runtimes/openvino/api.h"

namespace nndyno::runtimes::openvino {

struct Device {
  std::string name;  // in lower case
  Settings properties;

  // AUTO and HETERO pass the work on to other devices.
  bool is_virtual() const { return name == "auto" || name == "hetero"; }
  bool reshapes = false;     // the model is compiled for the shapes that it will get
  std::string reshape_code;  // empty unless that changed one
};

class Core {
 public:
  explicit Core(const std::string& location);

  const Api& api() const { return api_; }
  std::string version() const;
  std::vector<Choice> devices() const;  // the CPU first
  std::vector<Tunable> tunables(const std::vector<Choice>& devices) const;

  Device requested_device(const adapter::LoadRequest& request) const;
  Owned<ov_model_t> read(const adapter::LoadRequest& request) const;
  Owned<ov_compiled_model_t> compile(const ov_model_t* model, const Device& device) const;
  InForce in_force(const ov_compiled_model_t* compiled, const Device& device) const;

 private:
  std::optional<std::string> property(const std::string& device, const std::string& key) const;
  std::vector<std::string> properties_of(const std::string& device) const;
  bool has_halves(const std::string& device) const;
  Settings common_properties(const std::string& device, const adapter::LoadRequest& request) const;

  Api api_;
  Owned<ov_core_t> core_;
};

}  // namespace nndyno::runtimes::openvino
