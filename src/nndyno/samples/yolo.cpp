#include "nndyno/samples/yolo.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <cmath>
#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostYoloClasses = 100'000;
constexpr std::size_t kMostYoloObjects = 100'000;
constexpr std::size_t kMostYamlBytes = 1 << 20;

bool is_given(const YAML::Node& node) { return node && !node.IsNull(); }

std::string text_in(const YAML::Node& node, std::string_view key) {
  require(node.IsScalar(), fmt::format("line {}: '{}' needs plain text here", node.Mark().line + 1, key));
  return node.Scalar();
}

std::vector<std::string> class_names_in(const YAML::Node& config) {
  const YAML::Node list = config["names"];
  std::optional<std::int64_t> count;
  if (is_given(config["nc"])) {
    count = parse_integer(text_in(config["nc"], "nc"));
    require(count >= 1, "'nc' must be the number of classes");
  }
  require(is_given(list) ? list.size() > 0 : count.has_value(),
          "it needs 'names', with a list or a map of the classes");
  const std::size_t size = is_given(list) ? list.size() : *count;
  require(size <= kMostYoloClasses, fmt::format("it has more than {} classes", kMostYoloClasses));
  if (count && std::cmp_not_equal(*count, size))
    throw bad_input(fmt::format("'nc' is {}, but 'names' has {}", *count, size));

  std::vector<std::string> names(size);
  if (!is_given(list)) return names;
  std::set<std::int64_t> seen;
  for (const auto& entry : list) {
    const std::int64_t index =
        list.IsMap() ? parse_integer(text_in(entry.first, "names")).value_or(-1) : std::ssize(seen);
    if (index < 0 || index >= std::ssize(names) || !seen.insert(index).second) {
      throw bad_input(fmt::format("the keys of 'names' must be the numbers from 0 to {}, each once", size - 1));
    }
    names[index] = text_in(list.IsMap() ? entry.second : static_cast<const YAML::Node&>(entry), "names");
  }
  return names;
}

// A relative `path` starts from a folder in the settings of whoever trained, and Roboflow's entries begin with a "../"
// that leads nowhere. So the entry is sought in each place that it is known to mean.
Path located(const std::string& entry, const Path& root, const Path& beside) {
  const Path shorter = entry.starts_with("../") ? entry.substr(3) : entry;
  for (const Path& start : {beside / root, root.empty() ? beside : root, beside}) {
    for (const Path& path : {start / entry, start / shorter}) {
      if (std::error_code absent; std::filesystem::exists(path, absent)) return path.lexically_normal();
    }
  }
  return (beside / root / entry).lexically_normal();
}

YoloConfig config_in(const YAML::Node& yaml, const Path& folder) {
  require(yaml.IsMap(), "it needs the keys 'names' and 'val'");
  YoloConfig config{.names = class_names_in(yaml), .keypoints = is_given(yaml["kpt_shape"])};
  const Path root = is_given(yaml["path"]) ? text_in(yaml["path"], "path") : "";
  const YAML::Node entries = yaml[yaml["val"] ? "val" : "validation"];
  const auto add = [&](const YAML::Node& entry) {
    config.validation.push_back(located(text_in(entry, "val"), root, folder));
  };
  if (!is_given(entries)) return config;
  if (!entries.IsSequence()) add(entries);
  if (entries.IsSequence()) std::for_each(entries.begin(), entries.end(), add);
  return config;
}

std::vector<double> numbers_in_row(std::string row) {
  std::ranges::replace(row, '\t', ' ');
  std::vector<double> numbers;
  for (const std::string& word : split(row, ' ')) {
    if (word.empty()) continue;
    const auto number = parse_number(word);
    if (!number) throw bad_input(fmt::format("'{:.40}' is not a number; write a row like 0 0.5 0.5 0.2 0.1", word));
    numbers.push_back(*number);
  }
  return numbers;
}

Annotation object_in_row(std::span<const double> row, const YoloConfig& config) {
  constexpr double kLeeway = 0.01;  // as Ultralytics allows
  if (config.keypoints && row.size() > 5) row = row.first(5);
  if (row.size() < 5 || row.size() % 2 == 0) {
    throw bad_input(
        fmt::format("it has {} numbers, but needs a class and then a box's centre, width and height, or "
                    "the corners of a polygon",
                    row.size()));
  }
  const std::size_t classes = config.names.empty() ? kMostYoloClasses : config.names.size();
  if (row[0] < 0 || row[0] != std::floor(row[0]) || row[0] >= static_cast<double>(classes)) {
    throw bad_input(fmt::format("its class is {}, but the classes go from 0 to {}", row[0], classes - 1));
  }
  const auto [least, most] = std::ranges::minmax(row.subspan(1));
  if (least < -kLeeway || most > 1 + kLeeway) {
    throw bad_input(fmt::format("{} is not a share of the image's side, from 0 to 1", least < -kLeeway ? least : most));
  }
  Annotation object{.box = {row[1] - row[3] / 2, row[2] - row[4] / 2, row[3], row[4]},
                    .category = static_cast<std::int32_t>(row[0])};
  if (row.size() > 5) {
    const auto extent = [&](std::size_t first) {
      std::pair ends(row[first], row[first]);
      for (std::size_t i = first; i < row.size(); i += 2)
        ends = {std::min(ends.first, row[i]), std::max(ends.second, row[i])};
      return ends;
    };
    const auto [left, right] = extent(1);
    const auto [top, bottom] = extent(2);
    object.box = {left, top, right - left, bottom - top};
  }
  require(object.box.width >= 0 && object.box.height >= 0, "its width or height is negative");
  return object;
}

}  // namespace

YoloConfig read_yolo_config(const Path& path) {
  const TextFile file(path);
  try {
    require(file.text().size() <= kMostYamlBytes, "it is larger than 1 MiB");
    return config_in(YAML::Load(std::string(file.text())), path.parent_path());
  } catch (const YAML::Exception& error) {
    throw bad_input(fmt::format("{}, line {}: not YAML: {}", path.string(), error.mark.line + 1, error.msg));
  } catch (const Error& error) {
    throw bad_input(fmt::format("{}: {}", path.string(), error.what()));
  }
}

std::vector<Annotation> read_yolo_objects(const Path& path, const YoloConfig& config) {
  std::vector<Annotation> objects;
  std::set<std::vector<double>> seen;
  for (const TextLine& line : read_lines(path, kMostYoloObjects)) {
    try {
      const auto [row, fresh] = seen.insert(numbers_in_row(line.text));
      if (fresh) objects.push_back(object_in_row(*row, config));
    } catch (const Error& error) {
      throw bad_input(fmt::format("{}, line {}: {}", path.string(), line.number, error.what()));
    }
  }
  return objects;
}

Path with_labels_folder(const Path& images) {
  const std::string whole = (std::filesystem::absolute(images) / "").lexically_normal().string();
  const std::size_t at = whole.rfind("/images/");
  return at == std::string::npos ? whole : std::string(whole).replace(at, 8, "/labels/");
}

}  // namespace nndyno
