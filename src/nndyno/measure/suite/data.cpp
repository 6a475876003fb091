#include "nndyno/measure/suite/data.h"

#include <fmt/format.h>

#include <numeric>

#include "nndyno/core/composite.h"
#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/facts.h"
#include "nndyno/formats/format.h"
#include "nndyno/formats/graph.h"
#include "nndyno/formats/onnx/tensor.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/npy.h"
#include "nndyno/samples/slots.h"

namespace nndyno::suites {
namespace {

// A file's array, or nothing for raw bytes.
std::optional<Tensor> array_in(const Path& path, ByteView bytes) {
  const std::string extension = lowercase(path.extension().string());
  if (is_npy(bytes) || extension == ".npy") return parse_npy(bytes, path);
  return extension == ".pb" ? std::optional(read_onnx_tensor(path)) : std::nullopt;
}

// A sequence, a map or an optional has no rank.
void refuse_narrow_types(const Signature& signature) {
  const auto is_narrow = [](const TensorInfo& info) { return info.dtype == DType::other && !info.unknown_rank; };
  for (const auto* side : {&signature.inputs, &signature.outputs}) {
    const auto narrow = std::ranges::find_if(*side, is_narrow);
    if (narrow == side->end()) continue;
    throw Error(ErrorKind::unsupported,
                fmt::format("'{}' is of a narrow type, which nndyno cannot feed or read", narrow->name));
  }
}

std::vector<Tensor> input_steps(Tensor array, const std::string& source, const TensorInfo& input) {
  if (is_composite(array) && input.dtype != DType::other) {
    throw Error(ErrorKind::unsupported, fmt::format("{} holds {}, and this runtime takes '{}' as {}", source,
                                                    value_text(array), input.name, type_text(input)));
  }
  if (holds_bits_of(array.info.dtype, input.dtype)) array.info.dtype = input.dtype;
  std::vector<Tensor> steps;
  if (!input.unknown_rank && array.info.shape.size() == input.shape.size() + 1 && !source.ends_with(".pb") &&
      !array.data.empty()) {
    steps = unstacked(std::move(array));
  } else {
    steps.push_back(std::move(array));
  }
  for (Tensor& step : steps) step = fit_array(std::move(step), input, source);
  return steps;
}

std::vector<Tensor> input_steps(const Path& path, const TensorInfo& input) {
  const FileBytes file(path);
  if (auto array = array_in(path, file.bytes())) return input_steps(std::move(*array), path, input);
  std::vector<Tensor> steps;
  const std::size_t size = is_static(input.shape) && !input.unknown_rank ? byte_size(input) : 0;
  if (size == 0) {
    steps.push_back(fit_raw(file.bytes(), input, path));
    return steps;
  }
  if (file.bytes().empty() || file.bytes().size() % size != 0) {
    throw bad_input(fmt::format("{} has {} bytes, which is not a whole number of inputs of {} ({}, {} bytes each)",
                                path.string(), file.bytes().size(), input.name, type_text(input), size));
  }
  for (std::size_t at = 0; at < file.bytes().size(); at += size)
    steps.push_back(fit_raw(file.bytes().subspan(at, size), input, path));
  return steps;
}

std::vector<Tensor> output_steps(std::optional<Tensor> array, const std::string& source, std::size_t steps) {
  if (array && steps == 1) return {std::move(*array)};
  if (array && !array->info.shape.empty() && std::cmp_equal(array->info.shape.front(), steps)) return unstacked(*array);
  throw bad_input(fmt::format("{} does not split into the {} steps that the input has", source, steps));
}

std::vector<Tensor> output_steps(const Path& path, std::size_t steps, bool& raw) {
  const FileBytes file(path);
  auto array = array_in(path, file.bytes());
  raw = !array;
  const auto count = static_cast<std::int64_t>(steps);
  const auto size = std::ssize(file.bytes());
  if (!raw || size % count != 0) return output_steps(std::move(array), path, steps);
  return unstacked(
      {{.dtype = DType::uint8, .shape = {count, size / count}}, {file.bytes().begin(), file.bytes().end()}});
}

// MLTS's lists pad a shape with ones, so a fixed input needs only the same number of elements.
void take_input_size(const Test& test, const TensorInfo& input, InputOptions& options) {
  const bool fixed = is_static(input.shape) && !input.unknown_rank && !input.bounded;
  if (fixed && element_count(input.shape) == element_count(*test.input_shape)) return;
  check_shape(input, *test.input_shape, fmt::format("{}: {}: inputSize", test.file, test.name));
  options.shapes.emplace(input.name, *test.input_shape);
}

std::vector<std::string> value_names(const Graph& graph, const std::vector<ValueId>& values) {
  return mapped(values, [&](ValueId value) { return graph.values[value].info.name; });
}

}  // namespace

TestData::TestData(const Test& test, const Model& model, std::vector<TensorInfo> declared, std::int64_t generated)
    : test_(test), declared_(std::move(declared)), options_(test.inputs) {
  if (test.conformance && !model.summary.signatures.empty()) refuse_narrow_types(model.summary.signatures.front());
  if (test.input_shape && !declared_.empty()) take_input_size(test, declared_.front(), options_);
  if (test.input_element_size && declared_.size() == 1 &&
      std::cmp_not_equal(element_size(declared_[0].dtype), *test.input_element_size)) {
    throw bad_input(fmt::format("{}: {}: dataSize: it is {}, and the model's input is {}", test.file, test.name,
                                *test.input_element_size, name_of(declared_[0].dtype)));
  }
  if (test.dataset) examples_ = read_examples(*test.dataset);
  size_ = test.dataset ? examples_.size() : test.sequences.empty() ? generated : test.sequences.size();
  if (const auto& all = test.sequences;
      all.size() == 1 && all[0].inputs.size() == 1 && is_series(all[0].inputs[0].path)) {
    size_ = given_.emplace(all[0].inputs[0].path).size();
    require(
        all[0].outputs.empty() ||
            (all[0].outputs.size() == 1 && expected_.emplace(all[0].outputs[0].path).size() == size_),
        fmt::format("{}: {}: output: give one .npys file, with as many samples as the input's", test.file, test.name));
  }
  if (test.brings_inputs()) {
    declared_ = shaped_inputs(declared_, options_);
    if (test.dataset) images_.emplace(example_samples(*test.dataset, examples_, declared_));
  } else if (samples_.emplace(declared_, options_, facts_of(model), test.shares_inputs).size() > 1) {
    size_ = samples_->size();
  }

  // A signature sorts the tensors by name, and not every runtime uses it.
  if (format_of(model.summary.format).signature_reorders && model.summary.signatures.size() == 1 &&
      !test.sequences.empty()) {
    const auto file = GraphFile::open({model.path, model.summary.format});
    input_order_ = value_names(file->graph, file->graph.inputs);
    output_order_ = value_names(file->graph, file->graph.outputs);
  }
}

std::vector<TestStep> TestData::sequence(std::size_t index) {
  if (given_) return read_from_series(index);
  if (!test_.sequences.empty()) return read_sequence(test_.sequences[index]);
  std::vector<TestStep> runs(1);
  runs[0].step.reset = true;
  if (test_.dataset) {
    runs[0].step.inputs = images_->run(index).tensors;
    return runs;
  }
  const bool one = samples_->size() == 1;
  runs.clear();
  for (protocol::Step& step : one ? samples_->steps(0, index) : samples_->steps(index))
    runs.push_back({std::move(step)});
  runs[0].step.reset = true;
  if (one && !samples_->generated() && !declared_.empty()) size_ = 1;  // the others would be the same
  return runs;
}

std::vector<std::uint32_t> TestData::order() const {
  if (samples_ && samples_->size() > 1) return samples_->order();
  if (size_ == 1) return {0};
  std::vector<SampleKey> keys(size_);
  for (std::size_t i = 0; i < test_.sequences.size(); ++i) {
    for (const InputFile& file : test_.sequences[i].inputs) keys[i].add(key_of_file(file.path));
  }
  for (std::size_t i = 0; given_ && i < size_; ++i) keys[i] = key_of_bytes(given_->bytes_of(i));
  for (std::size_t i = 0; i < examples_.size(); ++i) keys[i] = key_of_file(examples_[i].image);
  if (!samples_) return shuffled_order(keys, options_.seed);
  std::vector<std::uint32_t> order(size_);  // generated ones are random already
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// A dataset's images are all scaled alike.
bool TestData::one_shape() const { return samples_ ? samples_->size() == 1 : test_.dataset || size_ <= 1; }

std::size_t TestData::place_of(const InputFile& file, std::size_t position) const {
  const std::string name = file.name.empty() && position < input_order_.size() ? input_order_[position] : file.name;
  if (const auto named = find_by_name({.name = name}, declared_)) return *named;
  if (file.name.empty()) return position;
  const std::vector<std::string> names = names_of(declared_);
  throw bad_input(fmt::format("{}: {}: inputs: {}", test_.file, test_.name, unknown_name("input", file.name, names)));
}

std::vector<TestStep> TestData::read_from_series(std::size_t index) {
  std::vector<Tensor> given = given_->read(index);
  std::vector<Tensor> expected = expected_ ? expected_->read(index) : std::vector<Tensor>();
  SequenceFiles files;
  for (const Tensor& array : given) files.inputs.push_back({array.info.name, given_->name(index)});
  for (const Tensor& array : expected) files.outputs.push_back({array.info.name, expected_->name(index)});
  return read_sequence(files, std::move(given), std::move(expected));
}

std::vector<TestStep> TestData::read_sequence(const SequenceFiles& files, std::vector<Tensor> given,
                                              std::vector<Tensor> expected) {
  if (files.inputs.size() != declared_.size()) {
    throw bad_input(
        fmt::format("the test gives {} inputs, and the runtime lists {}", files.inputs.size(), declared_.size()));
  }
  std::vector<std::vector<Tensor>> inputs(declared_.size());
  std::size_t steps = 1;
  for (std::size_t i = 0; i < files.inputs.size(); ++i) {
    const std::size_t place = place_of(files.inputs[i], i);
    if (!inputs[place].empty()) throw bad_input(fmt::format("the test gives input '{}' twice", declared_[place].name));
    const std::string& path = files.inputs[i].path;
    inputs[place] =
        given.empty() ? input_steps(path, declared_[place]) : input_steps(std::move(given[i]), path, declared_[place]);
    steps = std::max(steps, inputs[place].size());
  }

  std::vector<TestStep> runs(steps);
  runs[0].step.reset = true;
  for (std::vector<Tensor>& input : inputs) {
    if (input.size() != 1 && input.size() != steps) {
      throw bad_input(
          fmt::format("input '{}' has {} steps, and another has {}", input[0].info.name, input.size(), steps));
    }
    for (std::size_t step = 0; step < steps; ++step)
      runs[step].step.inputs.push_back(input.size() == steps ? std::move(input[step]) : Tensor(input.front()));
  }
  for (std::size_t i = 0; i < files.outputs.size(); ++i) {
    const InputFile& file = files.outputs[i];
    bool raw = false;
    std::vector<Tensor> golden =
        expected.empty() ? output_steps(file.path, steps, raw) : output_steps(std::move(expected[i]), file.path, steps);
    for (std::size_t step = 0; step < steps; ++step) {
      golden[step].info.name = file.name.empty() && i < output_order_.size() ? output_order_[i] : file.name;
      runs[step].golden.push_back({std::move(golden[step]), raw, !file.path.ends_with(".pb"),
                                   file.name.empty() ? i : std::numeric_limits<std::size_t>::max()});
    }
  }
  return runs;
}

}  // namespace nndyno::suites
