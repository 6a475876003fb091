// A test as its suite describes it, whatever the suite's format.
#pragma once

#include "nndyno/agreement/policy.h"
#include "nndyno/engine/adapter_formats.h"
#include "nndyno/measure/commands.h"
#include "nndyno/os/file.h"
#include "nndyno/samples/options.h"
#include "nndyno/tasks/registry.h"

namespace nndyno::suites {

// Runs between which a model keeps its state. A file with no name goes to the tensor in its own place.
struct SequenceFiles {
  std::vector<InputFile> inputs;
  std::vector<InputFile> outputs;
};

struct Dataset {
  Path folder;
  Path truth_file;
  Path labels_file;
  std::optional<Quantization> quantization;  // over the model's own
};

struct Test {
  std::string name;
  std::string file;
  std::string model;
  std::int64_t index = 0;
  bool conformance = false;  // one of ONNX's cases, which are not there to be timed
  bool fp32 = false;         // it runs in float32, unless the target says fp16
  std::optional<double> baseline_seconds;
  std::optional<std::int64_t> min_android_sdk;
  std::optional<Shape> input_shape;  // of the only input
  std::optional<std::int64_t> input_element_size;
  InputOptions inputs;  // shapes, and what to generate where there are no files
  std::vector<SequenceFiles> sequences;
  std::optional<Dataset> dataset;
  std::optional<EvaluatorOptions> evaluator;
  agreement::Limits limits;
  std::vector<Target> targets;
  std::vector<Warning> warnings;

  std::vector<Warning> folder_warnings;  // of what lay beside it and was passed over
  std::optional<Path> unrecorded;        // the recorded suite of its folder, which lacks it
  bool shares_inputs = false;            // some of `inputs` may be meant for other tests
  std::string entry;                     // as its suite's file has it, in JSON
  // Throws for a file that the test needs and lacks. Apart from reading, since it applies only to tests that will run.
  std::function<void()> check_files = [] {};

  bool brings_inputs() const { return dataset || !sequences.empty(); }
};

enum class Purpose { run, check, record };

// The tests that pass the filter, numbered. A model that no suite describes is a test on generated inputs, and all such
// tests take `inputs`.
std::vector<Test> find_tests(const Selection& selection, const AdapterFormats& adapter_formats = {},
                             const InputOptions& inputs = {}, Purpose purpose = Purpose::run);

// Whether the path is a suite's file or folder, and not a model, a folder of models or hf:.
bool is_suite(const std::string& path);

}  // namespace nndyno::suites
