#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "nndyno/core/text.h"
#include "nndyno/measure/setup/filter.h"
#include "nndyno/measure/setup/plan.h"
#include "nndyno/measure/suite/models_list.h"

namespace nndyno {

namespace fs = std::filesystem;

std::string default_record_folder(const std::string& path) {
  return (fs::is_directory(path) ? Path(path) : fs::exists(path) ? Path(path).parent_path() : Path()) / "recorded";
}

namespace suites {
namespace {

bool is_json(const Path& file) { return lowercase(file.extension().string()) == ".json"; }

// A folder of models may hold other JSON too, such as a result or a tokenizer.
bool looks_like_list(const Path& file) {
  if (!is_json(file) || file.filename().string().starts_with('.') || !fs::is_regular_file(file)) return false;
  const FileBytes bytes(file);
  std::string start(bytes.text().substr(0, 4096));
  std::erase(start, '\0');  // which is all that UTF-16 adds to these keys
  const bool is_result = start.find("\"schema\"") != std::string_view::npos;
  return !is_result && (start.find("\"models\"") != std::string_view::npos ||
                        fs::canonical(file).parent_path().filename() == "models_list");
}

std::vector<Path> lists_in(const Path& folder, bool recording) {
  std::vector<Path> places{folder, folder / "models_list"};
  if (!recording) places.emplace_back(default_record_folder(folder));
  std::vector<Path> files;
  for (const Path& place : places) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(place, absent)) {
      if (looks_like_list(entry.path())) files.push_back(entry.path());
    }
    if (!files.empty()) break;
  }
  std::ranges::sort(files);
  return files;
}

// PREFIX0SUFFIX, PREFIX1SUFFIX and so on, in the order of their numbers.
std::vector<Path> numbered(const Path& folder, std::string_view prefix, std::string_view suffix = "") {
  std::map<std::int64_t, Path> found;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
    if (const auto number = parse_integer(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size())))
      found[*number] = entry.path();
  }
  std::vector<Path> paths;
  paths.reserve(found.size());
  for (auto& entry : found) paths.push_back(std::move(entry.second));
  return paths;
}

// ONNX's layout: the folder of the model holds test_data_set_N, each with input_N.pb and output_N.pb.
Test test_of_model(const Path& model) {
  Test test{.name = model.stem(), .file = model, .model = model};
  const Path folder = fs::absolute(model).lexically_normal().parent_path();
  if (model.extension() != ".onnx" || !fs::exists(model)) return test;
  for (const Path& set : numbered(folder, "test_data_set_")) {
    SequenceFiles& files = test.sequences.emplace_back();
    for (const Path& file : numbered(set, "input_", ".pb")) files.inputs.push_back({"", file});
    for (const Path& file : numbered(set, "output_", ".pb")) files.outputs.push_back({"", file});
    test.name = folder.filename();
    test.conformance = true;
  }
  return test;
}

void add_tests(std::vector<Test>& tests, const std::string& path, bool recording) {
  const bool folder = fs::is_directory(path);
  const std::vector<Path> lists = folder          ? lists_in(path, recording)
                                  : is_json(path) ? std::vector<Path>{path}
                                                  : std::vector<Path>();
  for (const Path& list : lists) std::ranges::move(read_models_list(list), std::back_inserter(tests));
  if (!lists.empty()) return;
  const std::vector<Path> models = folder ? models_in(path) : std::vector<Path>{path};
  if (models.empty()) throw bad_input(path + " holds neither a suite nor a model");
  for (const Path& model : models) tests.push_back(test_of_model(model));
}

// A result is found again by its test's name.
void make_names_unique(std::vector<Test>& tests) {
  for (const bool whole_path : {false, true}) {
    Counts uses;
    for (const Test& test : tests) ++uses[test.name];
    for (Test& test : tests) {
      if (uses[test.name] > 1 && test.file == test.model)
        test.name = whole_path ? test.model : Path(test.model).filename().string();
    }
  }
  std::map<std::string, const Test*> seen;
  for (const Test& test : tests) {
    if (const auto [first, fresh] = seen.emplace(test.name, &test); !fresh) {
      throw bad_input(fmt::format("{}: {}: testName: {} has a test of this name already; give one of them another",
                                  test.file, test.name, first->second->file));
    }
  }
}

}  // namespace

bool is_suite(const std::string& path) {
  if (!fs::is_directory(path)) return is_json(path);
  return !lists_in(path, false).empty() || fs::exists(Path(path) / "test_data_set_0");
}

std::vector<Test> find_tests(const Selection& selection, bool recording) {
  const Filter wanted = filter_of(selection.filter);
  std::vector<Test> tests;
  for (const std::string& path : selection.paths) add_tests(tests, path, recording);
  make_names_unique(tests);
  if (tests.empty()) throw bad_input("there are no tests in " + join(selection.paths));
  const std::size_t all = tests.size();
  std::erase_if(tests, [&](const Test& test) { return !wanted(test.name); });
  if (tests.empty())
    throw bad_input(
        fmt::format("--filter '{}' matches none of the {} tests; --list names them", *selection.filter, all));
  for (std::size_t i = 0; i < tests.size(); ++i) tests[i].index = static_cast<std::int64_t>(i);
  return tests;
}

}  // namespace suites
}  // namespace nndyno
