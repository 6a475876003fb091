#include <yaml-cpp/yaml.h>

#include "nndyno/core/text.h"
#include "nndyno/samples/prepare/config.h"
#include "nndyno/samples/prepare/model_facts.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

// A scalar, or a list or map of them. Names stay text.
Json plain_json(const YAML::Node& node, bool numbers) {
  const auto scalar = [&](const YAML::Node& one) {
    const auto number = numbers ? parse_integer(one.Scalar()) : std::nullopt;
    return number ? Json(*number) : Json(one.Scalar());
  };
  Json json = node.IsScalar() ? scalar(node) : Json();
  for (const auto& entry : node) {
    const std::string key = node.IsMap() ? entry.first.Scalar() : std::to_string(json.size());
    const Json value = scalar(node.IsMap() ? entry.second : static_cast<const YAML::Node&>(entry));
    if (numbers)
      json.push_back(value);
    else
      json[key] = value;
  }
  return json;
}

// Python writes a name such as "yellow lady's slipper" in double quotes, so its values read as YAML, as JSON does.
YAML::Node yaml_of(const Metadata& inside) {
  if (inside.contains(kPackedJson)) return YAML::Load(inside.at(kPackedJson));
  YAML::Node yaml(YAML::NodeType::Map);
  if (!inside.contains("imgsz")) return yaml;
  for (const auto& [key, text] : inside)
    yaml[key] = key == "names" || key == "imgsz" ? YAML::Load(text) : YAML::Node(text);
  return yaml;
}

bool is_ultralytics(const YAML::Node& yaml) { return yaml.IsMap() && yaml["imgsz"] && yaml["names"]; }

}  // namespace

Config ultralytics_config(const ModelFacts& model) {
  Config config("the model's metadata", Json());
  try {
    const YAML::Node inside = yaml_of(model.metadata());
    const auto file = is_ultralytics(inside) ? std::nullopt : model.find("metadata.yaml");
    if (file) config.name = file->string();
    const YAML::Node yaml = file ? YAML::Load(std::string(TextFile(*file).text())) : inside;
    if (!is_ultralytics(yaml)) return config;
    for (const std::string key : {"imgsz", "channels", "names", "task", "description"}) {
      if (yaml[key]) config.json[key] = plain_json(yaml[key], key == "imgsz" || key == "channels");
    }
    return config;
  } catch (const YAML::Exception& error) {
    throw bad_input(config.name + " cannot be read: " + error.msg);
  }
}

}  // namespace nndyno
