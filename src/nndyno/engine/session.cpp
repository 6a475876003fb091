#include "nndyno/engine/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/hardware.h"
#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/precision.h"
#include "nndyno/formats/format.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/in_force.h"
#include "nndyno/samples/clip.h"
#include "nndyno/samples/fit.h"

namespace nndyno {
namespace {

void check_request(const Model& model, const Target& target, const RuntimeInfo& runtime) {
  const std::string format = model.format();
  if (std::ranges::count(runtime.formats, format) == 0) {
    throw bad_input(fmt::format("{} does not read {} files, only: {}", runtime.name, format, join(runtime.formats)));
  }
  std::vector<std::string> names;
  for (const auto& options : {common_options(), runtime.options}) {
    for (const Choice& option : options) names.push_back(option.name);
  }
  for (const auto& option : target.options) {
    if (is_for_decoder(option.first)) continue;
    const auto takes = [&](const std::string& name) {
      return name.ends_with(".*") ? option.first.starts_with(name.substr(0, name.size() - 1)) : option.first == name;
    };
    if (std::ranges::none_of(names, takes))
      throw bad_input(unknown_name(runtime.name + " option", option.first, names));
  }
}

using TensorList = std::vector<TensorInfo> Signature::*;

std::vector<TensorInfo> completed(std::vector<TensorInfo> infos, const ModelSummary& summary, TensorList list) {
  for (TensorInfo& info : infos) {
    for (const Signature& signature : summary.signatures) {
      const auto at = find_by_name(info, signature.*list);
      if (!at) continue;
      const TensorInfo& in_file = (signature.*list)[*at];
      if (in_file.dtype != info.dtype) continue;
      if (!info.quantization) info.quantization = in_file.quantization;
      if (info.dim_names.empty() && in_file.shape.size() == info.shape.size()) info.dim_names = in_file.dim_names;
      if (info.alias.empty()) info.alias = in_file.name == info.name ? in_file.alias : in_file.name;
      break;
    }
  }
  return infos;
}

// A runtime that cannot list the inputs before it compiles may still take their sizes. It then gets those of the
// file's, unless it is left on the CPU, where it would not use them.
std::optional<std::vector<TensorInfo>> inputs_to_reshape(const Job& job, const RuntimeInfo& runtime) {
  const std::vector<Signature>& signatures = job.model->summary.signatures;
  const bool asked = job.target.options.contains("reshape") || job.target.accelerator.value_or("cpu") != "cpu";
  if (!asked || job.model->parts || signatures.size() != 1 ||
      std::ranges::count(runtime.options, "reshape", &Choice::name) == 0 ||
      std::ranges::all_of(signatures.front().inputs, is_static, &TensorInfo::shape))
    return std::nullopt;
  return signatures.front().inputs;
}

// "ADD x2, MUL"
std::string tally_text(const std::vector<std::string>& types) {
  Counts counts;
  for (const std::string& type : types) ++counts[type];
  std::vector<std::string> parts;
  for (const auto& [type, count] : counts) parts.push_back(count == 1 ? type : fmt::format("{} x{}", type, count));
  return join(parts);
}

std::optional<Warning> delegation_warning(const Job& job, const InForce& in_force) {
  const std::string& by_the_file = format_of(job.model->summary.format).no_delegate;
  if (in_force.delegation == Delegation::none && !by_the_file.empty()) return Warning{Doubt::no_delegate, by_the_file};
  if (in_force.delegation == Delegation::none) {
    return Warning{Doubt::no_delegate, fmt::format("the default accelerator took no part of the model, which ran on {}",
                                                   in_force.accelerator)};
  }
  if (in_force.delegation != Delegation::partial) return std::nullopt;
  Warning warning{Doubt::partial_delegation, fmt::format("{} took only part of the model", in_force.accelerator)};
  if (in_force.operators && in_force.delegated_operators) {
    warning.message += fmt::format(", {} of {} operators", *in_force.delegated_operators, *in_force.operators);
    warning.figures = {{"operators", *in_force.operators}, {"delegated_operators", *in_force.delegated_operators}};
  }
  if (!in_force.left_behind.empty()) warning.message += "; left behind: " + tally_text(in_force.left_behind);
  return warning;
}

// Either option only asks, and not every accelerator can oblige.
std::optional<Warning> precision_warning(const Target& target, std::string_view floats) {
  if (floats.empty()) return std::nullopt;
  if (target.fp16 && floats != "float16")
    return Warning{Doubt::fp16_unused, fmt::format("fp16 was allowed, but this accelerator computed in {}", floats)};
  if (target.fp32 && floats != "float32")
    return Warning{Doubt::fp32_unused, fmt::format("despite fp32, this accelerator computed in {}", floats)};
  return std::nullopt;
}

// The model's file, and the weights that lie beside it.
FileSet files_of_model(const Model& model) {
  FileSet file_set{std::filesystem::absolute(model.path).parent_path(), model.summary.external_files, model.temporary};
  if (!std::filesystem::is_directory(model.path)) file_set.names.push_back(model.path.filename());
  return file_set;
}

protocol::ModelLoad file_load(const Model& model, const Target& target, const std::string& method, Device& device) {
  protocol::ModelLoad load{.path = device.stage(files_of_model(model)) / model.path.filename(),
                           .format = model.format(),
                           .accelerator = target.accelerator.value_or(""),
                           .threads = target.threads,
                           .fp16 = target.fp16,
                           .mmap = target.mmap,
                           .options = device.stage_options(target),
                           .fp32 = target.fp32};
  if (!method.empty()) load.options[format_of(model.summary.format).entry_point] = method;
  return load;
}

}  // namespace

protocol::Load load_request(const Job& job, Device& device) {
  const std::optional<Target> other = decoder_target(job.target);
  const auto& parts = job.model->parts;
  require(parts || !other, "the option decoder is for an encoder with its decoder");
  if (!parts) return {file_load(*job.model, job.target, "", device)};
  const protocol::Calls& calls = parts->calls;
  protocol::DecoderLoad decoder{.calls = calls};
  if (other) decoder.runtime = device.open_request(*other);
  for (const ModelPtr& file : parts->decoders)
    decoder.files.push_back(file_load(*file, other.value_or(job.target), calls.decoder_method, device));
  return {file_load(*parts->encoder, job.target, calls.encoder_method, device), std::move(decoder)};
}

Session::Session(Device& device, Job& job, const SessionOptions& options)
    : Session(device.start(job.target), device, job, options) {}

Session::Session(RuntimeWorker started, Device& device, Job& job, const SessionOptions& options)
    : Session(std::move(started), job) {
  load(device, options);
}

void Session::load(Device& device, const SessionOptions& options) {
  Job& job = *job_;
  const Target& target = job.target;
  const ModelSummary& summary = job.model->summary;
  job.result.runtime = RuntimeRecord{runtime().name, runtime().version,           target.threads, target.fp16,
                                     target.mmap,    device.files_sha256(target), target.fp32};
  check_request(*job.model, target, runtime());
  if (job.model->parts) {
    const Target of_decoder = decoder_target(target).value_or(target);
    check_request(*job.model->parts->decoders.front(), of_decoder,
                  of_decoder == target ? runtime() : device.describe(of_decoder));
    started_.runtime.capabilities.share = started_.runtime.capabilities.cache = false;
  }

  protocol::Load request = load_request(job, device);
  request.meter_memory = options.meter_memory;
  protocol::Loaded loaded = worker().call(request);
  if (!loaded.inputs) loaded.inputs = inputs_to_reshape(job, runtime());
  protocol::Compile compile{.cache_dir = options.cache_dir, .profile = options.profile, .observe = options.observe};
  if (loaded.inputs) inputs_ = completed(*loaded.inputs, summary, &Signature::inputs);
  if (loaded.inputs && options.shapes) compile.inputs = with_dim_names(options.shapes(inputs_), inputs_);
  const protocol::Compiled compiled = worker().call(compile);
  if (!loaded.inputs) inputs_ = completed(compiled.inputs, summary, &Signature::inputs);
  outputs_ = completed(compiled.outputs, summary, &Signature::outputs);
  fixed_shapes_ = std::ranges::all_of(compile.inputs.empty() ? inputs_ : compiled.inputs, [](const TensorInfo& input) {
    return is_static(input.shape) && !input.unknown_rank && !input.bounded;
  });
  load_time_ = loaded.time;
  compile_time_ = compiled.time;
}

const InForce& Session::explain() {
  Result& result = job_->result;
  if (result.in_force) return *result.in_force;
  const InForce& in_force =
      result.in_force.emplace(with_true_precision(worker().call(protocol::Explain{}), job_->model->summary));
  Target named = job_->target;
  if (in_force.delegation == Delegation::none && named.accelerator) {
    throw Error(ErrorKind::unsupported,
                fmt::format("{} took no part of the model, which would run on {} instead", *named.accelerator,
                            in_force.accelerator.empty() ? "the CPU" : in_force.accelerator));
  }
  if (!named.accelerator && !in_force.accelerator.empty()) named.accelerator = in_force.accelerator;
  result.target = target_text(named);

  if (auto warning = delegation_warning(*job_, in_force)) result.warnings.push_back(std::move(*warning));
  if (says(result.in_force, kSoftware)) {
    result.warnings.push_back(
        {Doubt::software_device,
         fmt::format("{} is software that runs on the CPU, so its times say nothing of real hardware",
                     says(result.in_force, kHardware) ? in_force.settings.at(kHardware) : in_force.accelerator)});
  }
  if (const auto unused = in_force.settings.find("unused_instructions"); unused != in_force.settings.end()) {
    result.warnings.push_back({Doubt::unused_instructions,
                               fmt::format("this build of {} does not use {}, which this CPU has, so it may be several "
                                           "times slower than one built for it",
                                           named.runtime, unused->second)});
  }
  if (auto warning = precision_warning(named, float_precision(result.in_force)))
    result.warnings.push_back(std::move(*warning));
  return in_force;
}

std::vector<Tensor> Session::infer(std::vector<Tensor> inputs) {
  protocol::Infer request;
  request.steps.push_back({std::move(inputs)});
  std::vector<Tensor> outputs = std::move(worker().call(request).at(0).outputs);
  add_quantization(outputs, outputs_);
  return outputs;
}

std::vector<TensorInfo> with_dim_names(std::vector<TensorInfo> inputs, const std::vector<TensorInfo>& declared) {
  for (TensorInfo& input : inputs) {
    const auto at = find_by_name(input, declared);
    if (at && declared[*at].shape.size() == input.shape.size()) input.dim_names = declared[*at].dim_names;
  }
  return inputs;
}

std::vector<protocol::Inference> Session::run_in_order(std::vector<protocol::Step>& steps) {
  for (protocol::Step& step : steps) step.inputs = in_order_of(inputs_, std::move(step.inputs));
  std::vector<protocol::Inference> runs = worker().call(protocol::Infer{steps});
  if (runs.size() != steps.size()) throw protocol::malformed();
  for (protocol::Inference& run : runs) add_quantization(run.outputs, outputs_);
  return runs;
}

std::vector<Tensor> Session::answer(std::vector<protocol::Step> steps, bool streamed) {
  std::vector<protocol::Inference> runs = run_in_order(steps);
  if (!streamed) return std::move(runs.at(0).outputs);
  ClipOutputs outputs;
  for (std::size_t i = 0; i < runs.size(); ++i) outputs.add(steps[i], std::move(runs[i].outputs));
  return std::move(outputs).take();
}

void Session::settle_states(std::vector<protocol::Step>& steps) {
  const std::vector<protocol::Inference> runs = run_in_order(steps);
  for (std::size_t i = 1; i < steps.size(); ++i) settle_state(steps[i], runs[i - 1].outputs);
}

void add_quantization(std::vector<Tensor>& outputs, const std::vector<TensorInfo>& declared) {
  for (std::size_t i = 0; i < std::min(outputs.size(), declared.size()); ++i) {
    TensorInfo& info = outputs[i].info;
    if (!info.quantization) info.quantization = declared[i].quantization;
    if (info.alias.empty()) info.alias = declared[i].alias;
  }
}

}  // namespace nndyno
