// The names that PyTorch's two exporters leave of the module that an operator came from.
#include "nndyno/core/text.h"
#include "nndyno/formats/onnx/file.h"

namespace nndyno {
namespace {

// The dynamo exporter's "['', 'layer1', 'layer1.0', 'conv2d']" ends with the operator, after its module.
std::string module_in_metadata(const onnx::NodeProto& node) {
  for (const onnx::StringStringEntryProto& entry : node.metadata_props()) {
    if (entry.key() != "pkg.torch.onnx.name_scopes") continue;
    const std::vector<std::string> parts = split(entry.value(), '\'');
    if (parts.size() >= 5 && !parts[parts.size() - 4].starts_with("_empty_nn_module_stack"))
      return parts[parts.size() - 4];
  }
  return "";
}

// The TorchScript exporter's "/layer1/layer1.0/conv1/Conv" repeats a container's name before an index.
std::vector<std::string> scopes_in_name(const onnx::NodeProto& node) {
  std::vector<std::string> parts = split(node.name(), '/');
  std::vector<std::string> scopes;
  if (parts.size() < 3 || !parts.front().empty() || !parts.back().starts_with(node.op_type())) return scopes;
  for (const std::string& part : std::span(parts).subspan(1, parts.size() - 2)) {
    if (!scopes.empty() && part.starts_with(scopes.back() + ".")) scopes.pop_back();
    scopes.push_back(part);
  }
  return scopes;
}

}  // namespace

// A module's second call is "relu_1". That is told from a module of that name by its having no weights of its own.
std::vector<std::optional<std::string>> modules_of(const std::vector<onnx::NodeProto>& nodes, const OnnxFile& file) {
  std::set<std::string> with_weights;
  for (const OnnxInitializer& initializer : file.initializers) {
    const std::string& name = initializer.header.name();
    for (auto dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1))
      with_weights.insert(name.substr(0, dot));
  }
  std::set<std::string> called;
  std::vector<std::optional<std::string>> modules;
  for (const onnx::NodeProto& node : nodes) {
    std::string name = module_in_metadata(node);
    for (const std::string& scope : name.empty() ? scopes_in_name(node) : std::vector<std::string>()) {
      name += (name.empty() ? "" : ".") + scope;
      const std::size_t mark = name.rfind('_');
      if (mark != std::string::npos && parse_integer(name.substr(mark + 1)) && called.contains(name.substr(0, mark)) &&
          !with_weights.contains(name)) {
        name.resize(mark);
      }
      called.insert(name);
    }
    modules.push_back(name.empty() ? std::nullopt : std::optional(name));
  }
  return modules;
}

}  // namespace nndyno
