#include "nndyno/samples/coco.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <array>
#include <cmath>
#include <unordered_map>

#include "nndyno/core/text.h"
#include "nndyno/os/parallel.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

namespace json = simdjson::ondemand;

constexpr std::size_t kMostCocoGib = 4;  // simdjson's own limit

using Places = std::unordered_map<std::int64_t, std::int32_t>;

Places places_of(const std::vector<BoxTruth::Entry>& entries) {
  Places places;
  for (std::int32_t i = 0; i < std::ssize(entries); ++i) places[entries[i].id] = i;
  return places;
}

// Runs `read`, and puts `where()` before the message of any error.
template <class Where, class Read>
auto reading(const Where& where, const Read& read) {
  try {
    return read();
  } catch (const simdjson::simdjson_error& error) {
    throw bad_input(fmt::format("{}: not COCO JSON: {}", where(), error.what()));
  } catch (const Error& error) {
    throw bad_input(fmt::format("{}: {}", where(), error.what()));
  }
}

template <class Read>
void for_each_object(json::array list, std::string_view what, const Read& read) {
  std::size_t number = 0;
  for (auto item : list) {
    ++number;
    reading([&] { return fmt::format("{} {}", what, number); }, [&] { read(json::object(item.get_object())); });
  }
}

template <class T>
T required(const std::optional<T>& value, std::string_view key) {
  if (!value) throw bad_input(fmt::format("it has no '{}'", key));
  return *value;
}

// Programs that hold detections in one array of floats write 1.0 for 1.
std::int64_t id_of(json::value value) {
  std::int64_t id = 0;
  double number = 0;
  if (value.get_int64().get(id) == simdjson::SUCCESS) return id;
  if (value.get_double().get(number) != simdjson::SUCCESS || number != std::floor(number) || std::abs(number) > 1e15) {
    throw bad_input("an id must be a whole number");
  }
  return static_cast<std::int64_t>(number);
}

Box box_of(json::value value) {
  std::array<double, 4> numbers{};
  std::size_t count = 0;
  for (auto number : value.get_array()) numbers[count++ % 4] = number.get_double();
  if (count != 4) throw bad_input("a bbox must be [x, y, width, height]");
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

// What an annotation and a detection are read into.
struct Record {
  std::optional<std::int64_t> image_id;
  std::optional<std::int64_t> category_id;
  std::optional<Box> box;
  std::optional<double> score;
  std::optional<double> area;
  bool crowd = false;

  explicit Record(json::object object) {
    for (json::field field : object) {
      const json::raw_json_string key = field.key();
      json::value& value = field.value();
      if (key == "image_id") {
        image_id = id_of(value);
      } else if (key == "category_id") {
        category_id = id_of(value);
      } else if (key == "bbox") {
        box = box_of(value);
      } else if (key == "score") {
        score = value.get_double().value();
      } else if (key == "area") {
        area = value.get_double().value();
      } else if (key == "iscrowd") {
        crowd = value.type() == json::json_type::boolean ? value.get_bool().value() : id_of(value) != 0;
      }
    }
  }

  std::int32_t category() const {
    if (!std::in_range<std::int32_t>(required(category_id, "category_id"))) throw bad_input("category_id is too large");
    return static_cast<std::int32_t>(*category_id);
  }
};

std::vector<BoxTruth::Entry> entries_of(json::array list, std::string_view what, std::string_view name_key) {
  std::vector<BoxTruth::Entry> entries;
  for_each_object(list, what, [&](json::object object) {
    std::optional<std::int64_t> id;
    std::string_view name;
    for (json::field field : object) {
      if (field.key() == "id") id = id_of(field.value());
      if (field.key() == name_key) name = field.value().get_string();
    }
    entries.push_back({required(id, "id"), std::string(name)});
  });
  std::ranges::stable_sort(entries, {}, &BoxTruth::Entry::id);
  entries.erase(std::ranges::unique(entries, {}, &BoxTruth::Entry::id).begin(), entries.end());
  return entries;
}

BoxTruth truth_of(const simdjson::padded_string& text) {
  BoxTruth truth;
  std::vector<std::int64_t> image_ids;
  json::parser parser;
  json::document document = parser.iterate(text);
  if (document.type() != json::json_type::object) throw bad_input("COCO truth is an object, with a list of 'images'");
  for (json::field field : document.get_object()) {
    if (field.key() == "images") truth.images = entries_of(field.value(), "image", "file_name");
    if (field.key() == "categories") truth.categories = entries_of(field.value(), "category", "name");
    if (field.key() != "annotations") continue;
    for_each_object(field.value(), "annotation", [&](json::object object) {
      const Record record(object);
      const Box box = required(record.box, "bbox");
      truth.annotations.push_back({box, record.area.value_or(box.area()), 0, record.category(), record.crowd});
      image_ids.push_back(required(record.image_id, "image_id"));
    });
  }
  if (truth.images.empty() || truth.categories.empty()) throw bad_input("COCO truth needs 'images' and 'categories'");

  // A subset is often made by shortening the list of images alone.
  const Places places = places_of(truth.images);
  for (std::size_t i = 0; i < image_ids.size(); ++i) {
    const auto place = places.find(image_ids[i]);
    truth.annotations[i].image = place == places.end() ? -1 : place->second;
    if (place == places.end()) truth.unlisted_images.push_back(image_ids[i]);
  }
  std::erase_if(truth.annotations, [](const Annotation& annotation) { return annotation.image < 0; });
  return truth;
}

// `items` is a list without its brackets.
std::vector<Detection> detections_of(std::string_view items, const Places& places) {
  std::string text;
  text.reserve(items.size() + 2 + simdjson::SIMDJSON_PADDING);
  text.append("[").append(items).append("]");
  std::vector<Detection> detections;
  json::parser parser;
  json::document document = parser.iterate(text.data(), text.size(), text.capacity());
  for_each_object(document.get_array(), "detection", [&](json::object object) {
    const Record record(object);
    const auto place = places.find(required(record.image_id, "image_id"));
    if (place == places.end()) throw bad_input(fmt::format("the truth has no image with the id {}", *record.image_id));
    detections.push_back(
        {required(record.box, "bbox"), required(record.score, "score"), place->second, record.category()});
  });
  if (!document.at_end()) throw bad_input("there is more after the list of detections");
  return detections;
}

// Cuts at commas that follow a brace and come before one. Such a comma may lie deeper than the list, or in a string;
// the piece before it then does not parse.
std::vector<std::string_view> pieces_of(std::string_view items) {
  constexpr std::size_t kPiece = 48 << 10;  // with its index, it stays in a core's cache
  std::vector<std::string_view> pieces;
  for (std::size_t at = items.find("},", kPiece); at != std::string_view::npos;) {
    const bool cut = trim(items.substr(at + 2)).starts_with('{');
    if (cut) {
      pieces.push_back(items.substr(0, at + 1));
      items.remove_prefix(at + 2);
    }
    at = items.find("},", cut ? kPiece : at + 2);
  }
  pieces.push_back(items);
  return pieces;
}

std::vector<Detection> results_of(std::string_view text, const Places& places) {
  if (!text.starts_with('[') || !text.ends_with(']')) throw bad_input("COCO results are one whole list, [{...}, ...]");
  const std::string_view items = trim(text.substr(1, text.size() - 2));
  const std::vector<std::string_view> pieces = pieces_of(items);
  std::vector<std::vector<Detection>> parts(pieces.size());
  try {
    parallel_for(pieces.size(), [&](std::size_t i) { parts[i] = detections_of(pieces[i], places); });
  } catch (const std::exception&) {
    return detections_of(items, places);  // a bad cut, or an error that needs its number in the whole list
  }
  std::size_t count = 0;
  for (const auto& part : parts) count += part.size();
  std::vector<Detection> detections;
  detections.reserve(count);
  for (const auto& part : parts) detections.insert(detections.end(), part.begin(), part.end());
  return detections;
}

}  // namespace

BoxTruth read_coco_truth(const Path& path) {
  const TextFile file(path, kMostCocoGib);
  return reading([&] { return path.string(); }, [&] { return truth_of(file.text()); });
}

std::vector<Detection> read_coco_results(const Path& path, const BoxTruth& truth) {
  const TextFile file(path, kMostCocoGib);
  return reading([&] { return path.string(); }, [&] { return results_of(trim(file.text()), places_of(truth.images)); });
}

void write_coco_results(const Path& path, std::span<const Detection> detections, const BoxTruth& truth) {
  std::string text = "[";
  for (const auto& [box, score, image, category] : detections) {
    fmt::format_to(std::back_inserter(text), R"({}{{"image_id":{},"category_id":{},"bbox":[{},{},{},{}],"score":{}}})",
                   text.size() == 1 ? "\n" : ",\n", truth.images[image].id, category, box.x, box.y, box.width,
                   box.height, score);
  }
  write_file(path, text += "]\n");
}

}  // namespace nndyno
