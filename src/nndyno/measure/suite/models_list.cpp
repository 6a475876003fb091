#include "nndyno/measure/suite/models_list.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/engine/plan.h"
#include "nndyno/formats/format.h"
#include "nndyno/measure/suite/dataset.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/fields_json.h"
#include "nndyno/store/hub.h"

namespace nndyno::suites {
namespace {

namespace fs = std::filesystem;

// Where the paths in a suite's file begin.
Path assets_of(const Path& file) {
  const Path folder = file.parent_path();
  return fs::weakly_canonical(fs::absolute(file)).parent_path().filename() == "models_list"
             ? (folder / "..").lexically_normal()
             : folder;
}

// An object in a suite's file, which knows where it is and which keys it has been asked for.
class ListedModel {
 public:
  ListedModel(const Json& json, std::string place) : json_(json), place_(std::move(place)) {
    if (!json.is_object()) throw bad_input(place_ + ": expected an object in braces");
  }

  std::string place(const std::string& key) const { return place_ + ": " + key; }
  Error mistake(const std::string& key, const std::string& cause) const { return bad_input(place(key) + ": " + cause); }

  const Json* find(const std::string& key) {
    known_.push_back(key);
    const auto found = json_.find(key);
    return found == json_.end() || found->is_null() ? nullptr : &*found;
  }

  template <class T>
  std::optional<T> optional(const std::string& key) {
    std::optional<T> value;
    if (const Json* json = find(key)) from_json_at(place(key), *json, value);
    return value;
  }

  template <class T>
  T required(const std::string& key) {
    auto value = optional<T>(key);
    if (!value) throw mistake(key, "it is missing");
    return *value;
  }

  std::optional<double> amount(const std::string& key) {
    const auto value = optional<double>(key);
    if (value.value_or(0) < 0) throw mistake(key, "it cannot be negative");
    return value;
  }

  // A key that is nearly one of ours is a slip. Any other may be a note, or another program's.
  void check_keys(std::vector<Warning>& warnings) const {
    for (auto item = json_.begin(); item != json_.end(); ++item) {
      if (std::ranges::count(known_, item.key()) > 0) continue;
      if (const auto guess = nearest(item.key(), known_))
        throw mistake(item.key(), "unknown key; did you mean '" + *guess + "'?");
      warnings.push_back({Doubt::unknown_key, place(item.key()) + ": unknown key, passed over"});
    }
  }

 private:
  const Json& json_;
  std::string place_;
  std::vector<std::string> known_;
};

class TestReader {
 public:
  TestReader(const Json& json, const Path& file, std::size_t position)
      : assets_(assets_of(file)),
        entry_(json, place_of(json, file, position)),
        test_{.file = file, .entry = compact_json(json)} {}

  Test read() && {
    const auto name = entry_.required<std::string>("name");
    test_.name = entry_.optional<std::string>("testName").value_or(name);
    const std::string model = entry_.optional<std::string>("modelFile").value_or(name);
    test_.model =
        model.starts_with(kHubPrefix) ? model : (assets_ / (names_a_file(model) ? model : model + ".tflite")).string();
    test_.baseline_seconds = entry_.amount("baselineSec");
    if (test_.baseline_seconds == 0) test_.baseline_seconds.reset();
    test_.min_android_sdk = entry_.optional<std::int64_t>("minSdkVersion");
    test_.limits = {entry_.amount("atol"), entry_.amount("rtol"), entry_.amount("steps")};
    read_shapes();
    read_targets();
    read_sequences();
    test_.fp32 = entry_.optional<bool>("fp32").value_or(is_recorded());
    read_dataset();
    read_samples();
    read_evaluator();
    entry_.check_keys(test_.warnings);
    test_.check_files = [checks = std::move(checks_)] {
      for (const auto& [place, check] : checks) {
        try {
          check();
        } catch (const Error& error) {
          throw_at(place, error);
        }
      }
    };
    return std::move(test_);
  }

 private:
  static std::string place_of(const Json& json, const Path& file, std::size_t position) {
    const bool named = json.contains("name") && json["name"].is_string();
    return fmt::format("{}: models[{}]{}", file.string(), position,
                       named ? " (" + json["name"].get<std::string>() + ")" : "");
  }

  // By the names that --record gives. The releases that wrote no `fp32` ran everything in float32.
  bool is_recorded() const {
    return !test_.sequences.empty() && std::ranges::any_of(test_.sequences.front().outputs, [](const InputFile& file) {
      return Path(file.path).filename().string().starts_with("0_output_");
    });
  }

  // MLTS leaves the extension out. A model in an adapter's own format has one that we do not know.
  bool names_a_file(const std::string& model) const {
    std::error_code absent;
    return has_model_extension(model) || (Path(model).has_extension() && fs::exists(assets_ / model, absent) &&
                                          !fs::exists(assets_ / (model + ".tflite"), absent));
  }

  Path data_file(const std::string& place, const std::string& name) {
    Path path = (assets_ / name).lexically_normal();
    checks_.emplace_back(place, [path] { const FileBytes readable(path); });
    return path;
  }

  void read_shapes() {
    test_.input_shape = entry_.optional<Shape>("inputSize");
    test_.input_element_size = entry_.optional<std::int64_t>("dataSize");
    test_.inputs.shapes = entry_.optional<std::map<std::string, Shape>>("shapes").value_or(test_.inputs.shapes);
    test_.inputs.dims = entry_.optional<Counts>("dims").value_or(Counts());
    const auto require_sizes = [&](const std::string& key, const Shape& sizes) {
      if (!is_static(sizes)) throw entry_.mistake(key, "a size cannot be negative");
    };
    require_sizes("inputSize", test_.input_shape.value_or(Shape()));
    for (const auto& [name, shape] : test_.inputs.shapes) require_sizes("shapes: " + name, shape);
    for (const auto& [name, size] : test_.inputs.dims) require_sizes("dims: " + name, {size});
    if (test_.input_element_size.value_or(1) < 1) throw entry_.mistake("dataSize", "it must be at least 1");
    if (const Json* fills = entry_.find("fills")) {
      if (!fills->is_object()) throw entry_.mistake("fills", "expected names with values, in braces");
      for (auto fill = fills->begin(); fill != fills->end(); ++fill) {
        test_.inputs.fills[fill.key()] = fill->is_string() ? fill->get<std::string>() : fill->dump();
      }
    }
  }

  void read_targets() {
    for (const std::string& text :
         entry_.optional<std::vector<std::string>>("targets").value_or(std::vector<std::string>())) {
      try {
        test_.targets.push_back(parse_target(text));
      } catch (const Error& error) {
        throw entry_.mistake("targets", error.what());
      }
    }
  }

  // Under `one`, a file; under `many`, a list of files or names with files.
  std::vector<InputFile> read_files(ListedModel& pair, const std::string& one, const std::string& many) {
    const auto single = pair.optional<std::string>(one);
    const Json* several = pair.find(many);
    if (single && several != nullptr) throw pair.mistake(many, "give it or " + one + ", not both");
    if (single) return {{"", data_file(pair.place(one), *single)}};
    if (several == nullptr) return {};
    if (!several->is_structured()) throw pair.mistake(many, "expected a list of files, or names with files");
    std::vector<InputFile> files;
    for (auto item = several->begin(); item != several->end(); ++item) {
      std::string name;
      from_json_at(pair.place(many), *item, name);
      files.push_back({several->is_object() ? item.key() : "", data_file(pair.place(many), name)});
    }
    return files;
  }

  void read_sequences() {
    const Json* pairs = entry_.find("inputOutputs");
    if (pairs == nullptr) return;
    if (!pairs->is_array()) throw entry_.mistake("inputOutputs", "expected a list");
    for (const Json& json : *pairs) {
      ListedModel pair(json, entry_.place(fmt::format("inputOutputs[{}]", test_.sequences.size())));
      SequenceFiles files{read_files(pair, "input", "inputs"), read_files(pair, "output", "outputs")};
      pair.check_keys(test_.warnings);
      if (!json.contains("input") && !json.contains("inputs")) throw pair.mistake("input", "it is missing");
      test_.sequences.push_back(std::move(files));
    }
  }

  void read_dataset() {
    const auto scale = entry_.amount("inputScale");
    const auto zero_point = entry_.optional<double>("inputZeroPoint");
    if (scale.has_value() != zero_point.has_value())
      throw entry_.mistake(scale ? "inputZeroPoint" : "inputScale", "it is missing; give both or neither");
    if (scale == 0) throw entry_.mistake("inputScale", "it must be more than 0");
    const Json* json = entry_.find("dataset");
    if (json == nullptr) return;
    if (!test_.sequences.empty()) throw entry_.mistake("dataset", "give it or inputOutputs, not both");
    ListedModel entry(*json, entry_.place("dataset"));
    Dataset& dataset = test_.dataset.emplace();
    dataset.folder = assets_ / entry.required<std::string>("inputPath");
    dataset.truth_file = data_file(entry.place("groundTruth"), entry.required<std::string>("groundTruth"));
    dataset.labels_file = data_file(entry.place("labels"), entry.required<std::string>("labels"));
    if (const auto name = entry.optional<std::string>("preprocessor");
        lowercase(name.value_or("inception")) != "inception") {
      throw entry.mistake("preprocessor", unknown_name("preprocessor", *name, {"Inception"}));
    }
    entry.check_keys(test_.warnings);
    if (scale) dataset.quantization = Quantization{{static_cast<float>(*scale)}, {std::llround(*zero_point)}};
    checks_.emplace_back(entry_.place("dataset"), [dataset] { read_examples(dataset); });
  }

  // As --input and the flags that prepare it.
  void read_samples() {
    InputOptions& inputs = test_.inputs;
    const auto path_of = [&](const std::string& name) {
      return name.starts_with(kHubPrefix) ? name : (assets_ / name).lexically_normal().string();
    };
    const Json* samples = entry_.find("samples");
    if (samples != nullptr && test_.brings_inputs())
      throw entry_.mistake("samples", "give it, inputOutputs or dataset, and only one");
    const Json all = samples == nullptr ? Json::array() : samples->is_structured() ? *samples : Json::array({*samples});
    for (auto item = all.begin(); item != all.end(); ++item) {
      std::string name;
      from_json_at(entry_.place("samples"), *item, name);
      inputs.files.push_back({all.is_object() ? item.key() : "", path_of(name)});
    }
    if (const auto name = entry_.optional<std::string>("tokenizer")) inputs.text.tokenizer = path_of(*name);
    inputs.text.columns = entry_.optional<std::vector<std::string>>("textColumns").value_or(inputs.text.columns);
    inputs.text.max_tokens = entry_.optional<std::int64_t>("maxTokens");
    inputs.audio.sample_rate = entry_.optional<std::int64_t>("sampleRate");
    inputs.image.preset = entry_.optional<std::string>("preprocess");
    inputs.count = entry_.optional<std::int64_t>("sampleCount");
  }

  void read_evaluator() {
    const Json* json = entry_.find("evaluator");
    if (json == nullptr) return;
    ListedModel entry(*json, entry_.place("evaluator"));
    EvaluatorOptions& evaluator = test_.evaluator.emplace(entry.required<std::string>("className"));
    bool needs_dataset = false;
    try {
      needs_dataset = evaluator_kind(evaluator.class_name).needs_dataset;
    } catch (const Error& error) {
      throw entry.mistake("className", error.what());
    }
    if (const auto name = entry.optional<std::string>("outputMeanStdDev")) {
      evaluator.mean_and_deviation = data_file(entry.place("outputMeanStdDev"), *name);
    }
    evaluator.expected_top_1 = entry.amount("expectedTop1");
    if (evaluator.expected_top_1 > 1.0) throw entry.mistake("expectedTop1", "it is a share, from 0 to 1");
    entry.check_keys(test_.warnings);
    if (needs_dataset && !test_.dataset) throw entry.mistake("className", evaluator.class_name + " needs a dataset");
    const bool golden = !test_.sequences.empty() &&
                        std::ranges::none_of(test_.sequences, [](const auto& files) { return files.outputs.empty(); });
    if (!needs_dataset && !golden) throw entry.mistake("className", "it needs inputOutputs with outputs");
  }

  Path assets_;
  ListedModel entry_;
  Test test_;
  std::vector<std::pair<std::string, std::function<void()>>> checks_;
};

// A link stays a link, so that the suite follows it when it is pointed elsewhere.
std::string path_from(const Path& folder, const Path& file) {
  const Path plain = file.lexically_normal().lexically_relative(folder.lexically_normal());
  std::error_code absent;
  if (fs::equivalent(folder / plain, file, absent)) return plain;
  return (fs::proximate(file.parent_path(), folder) / file.filename()).lexically_normal();
}

Json entry_of(const Test& test, const Path& assets) {
  if (!test.entry.empty()) return Json::parse(test.entry);
  const auto relative = [&](const Path& path) { return path_from(fs::absolute(assets / "."), fs::absolute(path)); };
  const auto files_of = [&](const std::vector<InputFile>& files) {
    Json named = Json::object();
    for (const InputFile& file : files) named[file.name] = relative(file.path);
    return named;
  };
  Json json{{"name", test.name}, {"modelFile", test.model.starts_with(kHubPrefix) ? test.model : relative(test.model)}};
  const auto add = [](Json& object, const char* key, const auto& value) {
    if (value) object[key] = *value;
  };
  add(json, "baselineSec", test.baseline_seconds);
  json["fp32"] = test.fp32;
  add(json, "atol", test.limits.atol);
  add(json, "rtol", test.limits.rtol);
  add(json, "steps", test.limits.steps);
  for (const SequenceFiles& files : test.sequences) {
    json["inputOutputs"].push_back({{"inputs", files_of(files.inputs)}, {"outputs", files_of(files.outputs)}});
  }
  for (const Target& target : test.targets)
    json["targets"].push_back((target.label ? *target.label + "=" : "") + target_text(target));
  if (const auto& evaluator = test.evaluator) {
    json["evaluator"]["className"] = evaluator->class_name;
    if (evaluator->mean_and_deviation) json["evaluator"]["outputMeanStdDev"] = relative(*evaluator->mean_and_deviation);
  }
  return json;
}

}  // namespace

std::vector<Test> read_models_list(const Path& file) {
  const Json json = read_json(file);
  if (!json.contains("models") || !json["models"].is_array()) {
    throw bad_input(file.string() +
                    R"(: models: it is missing or not a list; a suite is {"models": [...]}, in lower case)");
  }
  std::vector<Test> tests;
  for (const Json& entry : json["models"]) tests.push_back(TestReader(entry, file, tests.size()).read());
  ListedModel whole(json, file);
  whole.find("models");
  if (!tests.empty()) whole.check_keys(tests.front().warnings);
  return tests;
}

void check_listable(const Path& file, const Test& test) try {
  std::ignore = entry_of(test, assets_of(file)).dump();
} catch (const Json::type_error&) {
  throw bad_input(
      fmt::format("--record: {} cannot be recorded, since a suite's file is JSON, and a name in its path or "
                  "among its tensors is not UTF-8; rename it",
                  test.model));
}

void write_models_list(const Path& file, const std::vector<Test>& tests) {
  Json models = Json::array();
  const Path assets = assets_of(file);
  for (const Test& test : tests) models.push_back(entry_of(test, assets));
  write_file(file, json_text({{"models", models}}));
}

}  // namespace nndyno::suites
