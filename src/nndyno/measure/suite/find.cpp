#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/filter.h"
#include "nndyno/engine/model_folder.h"
#include "nndyno/measure/suite/models_list.h"
#include "nndyno/samples/preparer.h"
#include "nndyno/store/folder.h"

namespace nndyno {

namespace fs = std::filesystem;

std::string default_record_folder(const std::string& path) {
  return (fs::is_directory(path) ? Path(path) : fs::exists(path) ? Path(path).parent_path() : Path()) / "recorded";
}

namespace suites {
namespace {

bool is_json(const Path& file) { return lowercase(file.extension().string()) == ".json"; }

// A folder of models may hold other JSON too, such as a result or a tokenizer. Whatever may have been meant as a suite
// is taken for one, so that its mistakes are reported.
bool looks_like_list(const Path& file) {
  if (!is_json(file) || file.filename().string().starts_with('.')) return false;
  const bool by_name = lowercase(file.stem().string()) == "suite" ||
                       fs::weakly_canonical(fs::absolute(file).parent_path()).filename() == "models_list";
  std::error_code broken_link;
  if (!fs::is_regular_file(file, broken_link)) return by_name;
  std::string start = lowercase(FileBytes(file).text().substr(0, 1 << 16));
  std::erase_if(start, [](unsigned char c) { return c <= ' '; });  // with the zeros that UTF-16 adds
  const auto has = [&](std::string_view part) { return start.find(part) != std::string::npos; };
  if (has(R"("nndyno_version":)") || (has(R"("schema":)") && has(R"("results":)"))) return false;
  return by_name || has(R"("models":[)") || has(R"("inputoutputs":[)") || has(R"("modelfile":")") ||
         has(R"("baselinesec":)");
}

std::vector<Path> lists_in(const Path& folder, Purpose purpose) {
  std::vector<Path> places{folder, folder / "models_list"};
  if (purpose != Purpose::record) places.emplace_back(default_record_folder(folder));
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
  return mapped(found, [](const auto& entry) { return entry.second; });
}

Path real_path(const Path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(fs::absolute(path), unreadable);
}

// The folder is about to run without its recording. `listed` are the tests of its own suites.
void refuse_to_miss_recording(const Path& folder, std::span<const Test> listed) {
  const Path recording = Path(default_record_folder(folder)) / "suite.json";
  if (!is_claimed(recording.parent_path())) return;
  if (listed.empty()) {
    throw bad_input(fmt::format("{} is missing; bring it back, or make it again with --record", recording.string()));
  }
  const auto unchecked = [](const Test& test) {
    return !test.dataset &&
           std::ranges::all_of(test.sequences, [](const auto& files) { return files.outputs.empty(); });
  };
  if (const auto test = std::ranges::find_if(listed, unchecked); test != listed.end() && fs::exists(recording)) {
    throw bad_input(fmt::format("{} has no golden outputs for {}, and {} is there too; name the one to run", test->file,
                                test->name, recording.string()));
  }
}

class Finder {
 public:
  Finder(Purpose purpose, const AdapterFormats& adapter_formats)
      : purpose_(purpose), adapter_formats_(adapter_formats) {}

  void add(const std::string& path) {
    std::error_code not_a_folder;
    if (fs::is_directory(path, not_a_folder) && !adapter_formats_.cover(path)) return add_folder(path);
    if (is_json(path)) return add_list(path);
    add_model(path, std::nullopt);
  }

  // A result is found again by its test's name.
  std::vector<Test> named_tests() && {
    const std::vector<std::string> names = choose_names(choices_);
    std::map<std::string, const Test*> seen;
    for (Test& test : tests_) {
      test.name = names[seen.size()];
      if (const auto [first, fresh] = seen.emplace(test.name, &test); !fresh) {
        throw bad_input(fmt::format("{}: {}: testName: {} has a test of this name already; give one of them another",
                                    test.file, test.name, first->second->file));
      }
    }
    return std::move(tests_);
  }

 private:
  void add_list(const Path& file) {
    for (Test& test : read_models_list(file)) choices_.push_back({tests_.emplace_back(std::move(test)).name});
  }

  // ONNX's layout: the folder of the model holds test_data_set_N, each with input_N.pb and output_N.pb.
  Test& add_model(const Path& model, const std::optional<Path>& root) {
    Test& test = tests_.emplace_back(Test{.file = model, .model = model});
    NameChoices& names = choices_.emplace_back(name_choices(model, root));
    const Path folder = fs::absolute(model).lexically_normal().parent_path();
    std::error_code absent;
    if (model.extension() != ".onnx" || !fs::exists(model, absent)) return test;
    if (!data_sets_.contains(folder)) data_sets_[folder] = numbered(folder, "test_data_set_");
    for (const Path& set : data_sets_[folder]) {
      SequenceFiles& files = test.sequences.emplace_back();
      for (const Path& file : numbered(set, "input_", ".pb")) files.inputs.push_back({"", file});
      for (const Path& file : numbered(set, "output_", ".pb")) files.outputs.push_back({"", file});
    }
    test.fp32 = test.conformance = !test.sequences.empty();
    const Path inside = Path(names.front()).parent_path();
    if (test.conformance) names.front() = inside.empty() ? folder.filename() : inside;
    return test;
  }

  void add_folder(const Path& folder) {
    const std::size_t first = tests_.size();
    const std::vector<Path> lists = lists_in(folder, purpose_);
    ModelFolder found = read_model_folder(folder, adapter_formats_);
    note_other_lists(folder, lists, found);
    if (lists.empty() && found.models.empty()) throw bad_input(folder.string() + " holds neither a suite nor a model");

    for (const Path& list : lists) add_list(list);
    std::map<Path, std::set<std::string>> listed;  // each file's names, since links may give it several
    for (const Test& test : std::span(tests_).subspan(first))
      listed[real_path(test.model)].insert({Path(test.model).filename(), Path(test.name).filename()});
    const auto is_listed = [&](const Path& model) {
      const std::set<std::string>& names = listed[real_path(model)];
      return names.contains(model.filename()) || names.contains(model.stem());
    };
    const bool recorded = !lists.empty() && lists.front().parent_path() == default_record_folder(folder);
    if (purpose_ == Purpose::check && !recorded) refuse_to_miss_recording(folder, std::span(tests_).subspan(first));
    std::vector<std::string> unlisted;
    for (const Path& model : found.models) {
      if (!listed.empty() && is_listed(model)) continue;
      if (!lists.empty() && !recorded) {
        unlisted.push_back(model.lexically_relative(folder));
      } else if (Test& test = add_model(model, folder); recorded && !test.conformance) {
        test.unrecorded = lists.front();
      }
    }
    if (!unlisted.empty()) found.warnings.push_back(passed_over(folder, "models that no suite names", unlisted));
    for (Test& test : std::span(tests_).subspan(first)) test.folder_warnings = found.warnings;
  }

  void note_other_lists(const Path& folder, const std::vector<Path>& used, ModelFolder& found) const {
    if (purpose_ == Purpose::record) return;
    std::vector<std::string> others;
    for (const Path& file : found.others) {
      if (std::ranges::count(used, file) == 0 && looks_like_list(file)) others.push_back(file);
    }
    if (others.empty()) return;
    if (used.empty() && purpose_ == Purpose::check) {
      throw bad_input(
          fmt::format("{} has no suite of its own, and its models' golden outputs may be in these: {}; name the suites "
                      "to run, or the models",
                      folder.string(), some_of(others)));
    }
    found.warnings.push_back(passed_over(folder, "other suites", others));
  }

  Purpose purpose_;
  const AdapterFormats& adapter_formats_;
  std::vector<Test> tests_;
  std::vector<NameChoices> choices_;  // of each test
  std::map<Path, std::vector<Path>> data_sets_;
};

// The flags go over what a suite's file says.
void give_inputs(std::vector<Test>& tests, const InputOptions& given) {
  const auto takers = std::ranges::count(tests, false, &Test::brings_inputs);
  require(takers > 0 || !any_given(given),
          "every test brings its own inputs, so --input, --shape, --dim and --fill cannot apply; name the models "
          "themselves");
  for (Test& test : tests) {
    if (test.brings_inputs()) continue;
    InputOptions own = std::exchange(test.inputs, given);
    if (given.files.empty()) test.inputs.files = own.files;
    if (!given.image.preset) test.inputs.image.preset = own.image.preset;
    if (!given.count) test.inputs.count = own.count;
    if (!given.text.tokenizer) test.inputs.text.tokenizer = own.text.tokenizer;
    if (given.text.columns.empty()) test.inputs.text.columns = own.text.columns;
    if (!given.text.max_tokens) test.inputs.text.max_tokens = own.text.max_tokens;
    if (!given.audio.sample_rate) test.inputs.audio.sample_rate = own.audio.sample_rate;
    test.inputs.shapes.merge(own.shapes);
    test.inputs.dims.merge(own.dims);
    test.inputs.fills.merge(own.fills);
    test.shares_inputs = takers > 1 && any_given(given);
  }
}

}  // namespace

bool is_suite(const std::string& path) {
  if (!fs::is_directory(path)) return is_json(path);
  return !lists_in(path, Purpose::run).empty() || fs::exists(Path(path) / "test_data_set_0");
}

std::vector<Test> find_tests(const Selection& selection, const AdapterFormats& adapter_formats,
                             const InputOptions& inputs, Purpose purpose) {
  const Filter wanted = filter_of(selection.filter);
  Finder finder(purpose, adapter_formats);
  for (const std::string& path : selection.paths) finder.add(path);
  std::vector<Test> tests = std::move(finder).named_tests();
  if (tests.empty()) throw bad_input("there are no tests in " + join(selection.paths));
  const std::size_t all = tests.size();
  std::erase_if(tests, [&](const Test& test) { return !wanted(test.name); });
  if (tests.empty())
    throw bad_input(
        fmt::format("--filter '{}' matches none of the {} tests; --list names them", *selection.filter, all));
  for (std::size_t i = 0; i < tests.size(); ++i) tests[i].index = static_cast<std::int64_t>(i);
  give_inputs(tests, inputs);
  return tests;
}

}  // namespace suites
}  // namespace nndyno
