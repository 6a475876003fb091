#include <fmt/format.h>

#include <fstream>

#include "nndyno/engine/each_device.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/layers/comparer.h"
#include "nndyno/measure/layers/manifest.h"
#include "nndyno/measure/layers/watched_model.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/npy.h"
#include "nndyno/store/folder.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;
using namespace layers;

// By a rename, which works on a full disk.
void withdraw_dump(const Path& folder) {
  if (is_claimed(folder) && fs::exists(folder / kManifestName))
    fs::rename(folder / kManifestName, folder / kWithdrawnName);
}

// Takes away the files that an earlier dump lists, so that none is mistaken for this one's.
void clear_earlier_dump(const Path& folder) {
  const auto remove = [&](const std::string& file) {
    if (file.ends_with(".npy") && !Path(file).has_parent_path()) fs::remove(folder / file);
  };
  withdraw_dump(folder);
  if (fs::exists(folder / kWithdrawnName)) {
    for (const DumpedTensor& tensor : read_manifest(folder, kWithdrawnName).tensors) remove(tensor.file);
  }
  if (fs::exists(folder / kUnfinishedName)) {
    for (const TextLine& line : read_lines(folder / kUnfinishedName)) remove(line.text);
  }
  fs::remove(folder / kWithdrawnName);
}

class DumpWriter {
 public:
  DumpWriter(const Path& folder, const WatchedModel& subject) : folder_(folder), subject_(subject), record_{folder} {
    if (is_claimed(folder)) clear_earlier_dump(folder);  // which makes room on a full disk
    claim_folder(folder);
    journal_.open(folder / kUnfinishedName);
  }

  void add(const SampleStep& sample, const Tensors& tensors) {
    for (std::size_t i = 0; i < sample.inputs.size(); ++i) add(sample, sample.inputs[i], fmt::format("input{}", i));
    for (const auto& [layer, tensor] : tensors) {
      DumpedTensor& entry = add(sample, tensor, fmt::format("{:04}", layer));
      entry.order = layer;
      entry.operator_ = subject_.side().layers[layer].type;
    }
    record_.layers = std::max<std::int64_t>(record_.layers, std::ssize(tensors));
    ++record_.runs;
  }

  void finish(const std::optional<std::string>& layers) {
    Result& result = subject_.job().result;
    write_manifest(folder_, {Manifest::kVersion, result.name, result.target, result.device, result.model,
                             std::move(tensors_), subject_.side(), layers.value_or("")});
    fs::remove(folder_ / kUnfinishedName);
    result.dump = record_;
  }

 private:
  DumpedTensor& add(const SampleStep& sample, const Tensor& tensor, const std::string& number) {
    const TensorInfo& info = tensor.info;
    const std::string file = fmt::format("{}-{}-{}-{}.npy", sample.input, sample.step, number, safe_name(info.name));
    if (!(journal_ << file << '\n' << std::flush)) throw file_error(folder_ / kUnfinishedName, "write");
    write_npy(folder_ / file, tensor);
    record_.bytes += std::ssize(tensor.data);
    return tensors_.emplace_back(file, sample.input, sample.step, std::nullopt, std::nullopt, info.name, info.dtype,
                                 info.shape, info.quantization);
  }

  Path folder_;
  const WatchedModel& subject_;
  DumpRecord record_;
  std::ofstream journal_;
  std::vector<DumpedTensor> tensors_;
};

class Dump {
 public:
  explicit Dump(const DumpOptions& options)
      : options_(options), wanted_(filter_of(options.layers)), device_(options.device) {}

  Document run() {
    Document document = begin_document("dump", device_, options_.device);
    record_options(document, options_);
    std::vector<Job> jobs =
        run_jobs(options_, device_, "dumping", [&](Job& job, Samples& samples) { dump(job, samples); });
    finish_document(document, jobs, device_);
    return document;
  }

 private:
  Path folder_for(const Result& result) {
    const Path folder = Path(options_.folder) / distinct_name(result.name) / distinct_place_name(result.target);
    const int earlier = folders_[folder]++;
    return earlier == 0 ? folder : Path(fmt::format("{}+{}", folder.string(), earlier));
  }

  // A target that names no accelerator learns which it has only once the model is loaded.
  void withdraw_dumps_of(const Job& job) const {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(Path(options_.folder) / distinct_name(job.result.name), absent)) {
      if (folders_.contains(entry.path()) || !fs::exists(entry.path() / kManifestName)) continue;
      const std::string target = read_manifest(entry.path()).target;
      const std::size_t options = std::min(target.find(','), target.size());
      const std::string plain = target.substr(0, std::min(target.find(':'), options)) + target.substr(options);
      if (job.result.target == target || job.result.target == plain) withdraw_dump(entry.path());
    }
  }

  Part part_of(const Side& side) const {
    Part part{.whole = true};
    bool any = false;
    for (std::size_t i = 0; i < side.layers.size(); ++i) {
      const bool wanted = wanted_(side.layers[i].tensor);
      if (wanted || side.layers[i].output) part.outputs.push_back(i);
      any = any || wanted;
    }
    if (!any)
      throw bad_input(options_.layers ? "--layers matches none of the model's tensors"
                                      : "the model computes no tensor");
    return part;
  }

  void dump(Job& job, Samples& samples) {
    WatchedModel subject(device_, job);
    std::optional<DumpWriter> writer;
    try {
      subject.open(samples);
      const Part part = part_of(subject.side());
      const Feed first{subject.samples().front().inputs};
      Tensors unwatched = subject.run(first, 0);
      subject.load(part, first);
      write_runs(subject, std::move(unwatched), writer.emplace(folder_for(job.result), subject));
    } catch (const Error& error) {
      // A slip in the flags costs nothing. After a fault, an earlier dump would be taken for this one.
      if (!writer && error.kind() != ErrorKind::bad_input) withdraw_dumps_of(job);
      throw;
    }
  }

  void write_runs(WatchedModel& subject, Tensors unwatched, DumpWriter& writer) const {
    for (const SampleStep& sample : subject.samples()) {
      device_.observer().throw_if_interrupted();
      Tensors tensors = subject.run({sample.inputs}, sample.step);
      if (changed_by_watching(std::exchange(unwatched, {}), tensors, subject.side())) {
        subject.job().result.warnings.push_back(
            {Doubt::changed_by_watching,
             "exposing the tensors changed the model's outputs, so the dump is not quite "
             "the usual run; `nndyno diff` allows for that"});
      }
      std::erase_if(tensors, [&](const auto& entry) { return !wanted_(entry.second.info.name); });
      writer.add(sample, tensors);
    }
    writer.finish(options_.layers);
  }

  const DumpOptions& options_;
  Filter wanted_;
  Device device_;
  std::map<Path, int> folders_;
};

}  // namespace

Document dump(const DumpOptions& options) {
  check_options(options);
  if (options.folder.empty() || (fs::exists(options.folder) && !fs::is_directory(options.folder))) {
    throw bad_input("-o '" + options.folder + "' is not a folder");
  }
  return on_each_device(options, [&](DumpOptions& own) {
    if (several_devices(options.device)) own.folder += "/" + distinct_place_name(own.device.names[0]);
    return Dump(own).run();
  });
}

}  // namespace nndyno
