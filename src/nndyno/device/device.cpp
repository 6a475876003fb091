#include "nndyno/device/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "nndyno/core/runtime.h"
#include "nndyno/core/text.h"
#include "nndyno/device/remote/remote.h"
#include "nndyno/os/machine.h"
#include "nndyno/os/process.h"
#include "nndyno/os/self.h"
#include "nndyno/store/aar.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/home.h"
#include "nndyno/store/installation.h"
#include "nndyno/store/own_build.h"
#include "nndyno/store/runtimes.h"
#include "nndyno/store/sha256.h"
#include "nndyno/store/wheel_index.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

// Absolute, and with no slash at its end.
Path existing(const std::string& path, std::string_view what) {
  if (!fs::exists(path)) throw bad_input(fmt::format("{} {} does not exist", what, path));
  return fs::is_directory(path) ? fs::canonical(path) : fs::absolute(path);
}

// The folder in which the runtime's main library lies, if we know that library.
std::optional<Path> library_folder(const Target& target, const Path& folder) {
  if (target.adapter && std::ranges::count(known_runtimes(), target.runtime, &KnownRuntime::name) == 0)
    return std::nullopt;
  const KnownRuntime& known = known_runtime(target.runtime);
  if (const auto library = find_library(known, folder)) return library->parent_path();
  throw bad_input(fmt::format("{} holds no {}, so it is not a build of {}", folder.string(),
                              join(known.libraries, " or "), known.name));
}

bool has_own_build(const Target& target) {
  const auto known = std::ranges::find(known_runtimes(), target.runtime, &KnownRuntime::name);
  return known != known_runtimes().end() && known->own_build();
}

// With the user's chosen build and an adapter that fits it, where the runtime needs those.
Target with_own_build(Target target, const Platform& platform, const Observer& observer) {
  if (!has_own_build(target) || target.version) return target;
  if (const auto chosen = chosen_build({target.runtime, std::nullopt, platform}); chosen && !target.path)
    target.path = chosen->folder;
  if (target.path && !target.adapter) target.adapter = adapter_for_build(*target.path, platform, observer);
  return target;
}

// Not the files that a runtime writes, such as a cache.
std::vector<Path> files_named_by(const Target& target) {
  std::vector<Path> files;
  if (target.adapter && fs::exists(*target.adapter)) files.emplace_back(*target.adapter);
  if (target.path && fs::is_directory(*target.path)) {
    const auto libraries = library_folder(target, *target.path);
    const FileSet file_set = libraries ? runtime_files(*target.path, {*libraries}) : files_in(*target.path);
    for (const std::string& name : file_set.names) {
      // An installed llama.cpp may lie among gigabytes of other libraries, and each of its own has three names.
      const bool foreign =
          has_own_build(target) &&
          ((name.find("libllama.") == std::string::npos && name.find("libggml") == std::string::npos) ||
           fs::is_symlink(file_set.folder / name));
      if (is_library(name) && !foreign) files.push_back(file_set.folder / name);
    }
  } else if (target.path && fs::exists(*target.path)) {
    files.emplace_back(*target.path);
  } else if (target.path) {
    std::ranges::copy(archives_in(*target.path), std::back_inserter(files));
  }
  for (const auto& [key, value] : target.options) {
    for (const std::string& part : split(value, ':')) {
      if (names_our_file(part) && (is_library(part) || part.ends_with(".ptd"))) files.emplace_back(part);
    }
  }
  return files;
}

std::vector<std::int32_t> cpus_of(Cores cores, const Machine& machine, const std::string& device) {
  const std::span<const Cluster> clusters = machine.clusters;
  if (clusters.size() < 2 && cores == Cores::little)
    throw bad_input(fmt::format("--cpus little: all cores of {} are of one kind", device));
  if (clusters.size() < 2) return machine.allowed_cpus;
  std::vector<std::int32_t> cpus;
  for (const Cluster& cluster : cores == Cores::little ? clusters.first(1) : clusters.subspan(1)) {
    std::ranges::set_intersection(cluster.cpus, machine.allowed_cpus, std::back_inserter(cpus));
  }
  if (cpus.empty()) throw bad_input(fmt::format("the {} cores of {} are closed to us", name_of(cores), device));
  std::ranges::sort(cpus);
  return cpus;
}

}  // namespace

Device::Device(DeviceOptions options, Access access)
    : options_(std::move(options)), name_(options_.names.empty() ? kLocal : options_.names.front()) {
  if (name_ != kLocal) remote_ = std::make_unique<remote::Remote>(name_, options_.timeout, options_.observer);
  if (remote_ && access == Access::exclusive) remote_->lock();
  if (options_.cores) options_.cpus = cpus_of(*options_.cores, probe(), name_);
}

Device::~Device() = default;

Platform Device::platform() const { return remote_ ? remote_->login().platform : host_platform(); }

std::optional<std::int64_t> Device::android_sdk() const {
  Machine machine;
  if (remote_) remote::add_properties(machine, remote_->login().properties);
  return machine.android_sdk;
}

Duration Device::round_trip() const { return remote_ ? remote_->round_trip() : Duration::zero(); }

Duration Device::clock() const { return remote_ ? remote_->busy() : Clock::now().time_since_epoch(); }

Machine Device::probe() {
  Worker worker = start_worker({});
  Machine machine = worker.call(protocol::Probe{});
  if (remote_) remote::add_properties(machine, remote_->login().properties);
  return machine;
}

void Device::provide(const Target& target) {
  if (const auto decoder = decoder_target(target)) provide(*decoder);
  provision(target);
  stage_options(target);
  files_sha256(target);
}

const std::optional<std::string>& Device::files_sha256(const Target& target) {
  const auto [place, fresh] = target_hashes_.try_emplace(target_text(target));
  if (const auto files = fresh ? files_named_by(target) : std::vector<Path>(); !files.empty())
    place->second = sha256_of_all(files);
  return place->second;
}

RuntimeWorker Device::start_unmeasured(const Target& target) { return start(target, {kKeepFreedMemory}); }

RuntimeWorker Device::start(const Target& target, Settings defaults) {
  Settings environment = environment_for(target);
  environment.merge(defaults);
  Worker worker = start_worker(environment);
  RuntimeInfo runtime = worker.call(provision(target).open);
  return {std::move(worker), std::move(runtime)};
}

void Device::become_worker(const Target& target, protocol::Stress stress, Duration duration) {
  Bytes job;
  protocol::encode(
      job,
      protocol::Solo{{std::string(version()), options_.cpus}, provision(target).open, std::move(stress), duration});
  for (const auto& [name, value] : environment_for(target)) set_variable(name, value);
  replace_process(support_folder() / "nndyno-worker", job);
}

const RuntimeInfo& Device::describe(const Target& target) {
  auto& description = provision(target).description;
  if (!description) description = start(target).runtime;
  return *description;
}

Path Device::stage(const FileSet& file_set) { return remote_ ? remote_->send(file_set) : file_set.folder; }

std::string Device::stage_path(const std::string& path, std::string_view what) {
  if (remote_ && is_on_device(path)) return path;
  const Path file = existing(path, what);
  return stage({file.parent_path(), {file.filename()}}) / file.filename();
}

// Files that lie together here do so there, since one library may need another.
std::vector<std::string> Device::stage_parts(std::vector<std::string> parts) {
  std::map<Path, FileSet> sets;
  for (const std::string& part : parts) {
    if (!names_our_file(part) || fs::is_directory(part)) continue;
    const Path folder = fs::absolute(part).parent_path();
    sets.try_emplace(folder, FileSet{folder}).first->second.names.push_back(Path(part).filename());
  }
  for (std::string& part : parts) {
    if (!names_our_file(part)) continue;
    const Path path = existing(part, "the file");
    part = fs::is_directory(path) ? stage(files_in(path)) : stage(sets.at(path.parent_path())) / path.filename();
  }
  return parts;
}

Settings Device::stage_options(const Target& target) {
  Settings options = target.options;
  std::erase_if(options, [](const auto& option) { return is_for_decoder(option.first); });
  for (auto& [key, value] : options) value = remote_ ? join(stage_parts(split(value, ':')), ":") : value;
  if (const auto& plugin = provision(target).plugin) options["plugin"] = *plugin;
  return options;
}

const KnownPlugin* Device::plugin_of(const Target& target) const {
  if (target.adapter || target.options.contains("plugin") || platform().android()) return nullptr;
  return plugin_for(target.runtime, target.accelerator.value_or(""));
}

Device::Provision& Device::provision(const Target& asked) {
  const KnownPlugin* plugin = plugin_of(asked);
  const std::string key = target_text({.runtime = plugin != nullptr ? plugin->wheel.name : asked.runtime,
                                       .version = asked.version,
                                       .path = asked.path,
                                       .adapter = asked.adapter});
  if (const auto found = provisions_.find(key); found != provisions_.end()) return found->second;

  const Target target = with_own_build(asked, platform(), observer());
  Provision provided;
  if (!target.adapter) {
    const KnownRuntime& known = known_runtime(target.runtime);
    const auto cause = why_not_installable(known, platform());
    if (cause && (!target.path || known.android == AndroidBuild::none)) throw bad_input(*cause);
  }
  const Path our_adapter = remote::programs_for(platform()) / ("adapter-" + target.runtime + kLibrarySuffix);
  provided.open.adapter = stage_path(target.adapter.value_or(our_adapter), "the adapter");
  if (const auto archives = archives_in(target.path.value_or("")); !archives.empty()) {
    place_runtime(provided, target, unpack_aars(archives, platform(), observer()));
  } else if (target.path) {
    place_runtime(provided, target, *target.path);
    if (plugin != nullptr && !is_on_device(*target.path) && fs::is_directory(*target.path))
      place_plugin(provided, *plugin, fs::canonical(*target.path));
  } else if (std::ranges::count(known_runtimes(), target.runtime, &KnownRuntime::name) > 0) {
    install_runtime(provided, target);
  }
  return provisions_.emplace(key, std::move(provided)).first->second;
}

void Device::install_runtime(Provision& provided, const Target& target) {
  const auto install = [&](const std::string& name, const std::optional<std::string>& version) {
    const InstalledRuntime installed =
        ensure_installed({name, version, platform()}, offline(), observer(), options_.timeout);
    provided.holds.push_back(hold_runtime(installed));
    return installed.folder;
  };
  const KnownPlugin* plugin = plugin_of(target);
  if (plugin != nullptr && plugin->needs_nvidia && !(remote_ ? remote_->login().has_nvidia : has_nvidia_driver())) {
    throw Error(
        ErrorKind::unsupported,
        fmt::format(
            "the {} accelerator is absent: {} has no NVIDIA GPU with a driver, so nothing was downloaded for it",
            *target.accelerator, remote_ ? name_ : "this machine"));
  }
  const bool replaced = plugin != nullptr && plugin->whole_build;
  if (replaced && target.version && !version_matches(plugin->wheel.version, *target.version)) {
    throw bad_input(
        fmt::format("nndyno knows what {0} needs only for release {1}; install another with pip, and give its "
                    "environment as {2}@PATH:{0}",
                    *target.accelerator, plugin->wheel.version, target.runtime));
  }
  place_runtime(provided, target, install(replaced ? plugin->wheel.name : target.runtime, target.version));
  if (plugin != nullptr && !replaced) place_plugin(provided, *plugin, install(plugin->wheel.name, std::nullopt));
}

// The user's own build may have the accelerator built in: with no such library, or with one beside the runtime's.
void Device::place_plugin(Provision& provided, const KnownPlugin& plugin, const Path& folder) {
  const auto library = plugin.whole_build ? std::nullopt : find_library(plugin.wheel, folder);
  if (!library || find_library(known_runtime(plugin.runtime), library->parent_path())) return;
  const Path root = wheels_folder(folder, library->parent_path());
  provided.plugin = stage(runtime_files(root, {library->parent_path()})) / library->lexically_relative(root);
  provided.libraries.push_back(provided.plugin->parent_path());
}

void Device::place_runtime(Provision& provided, const Target& target, const Path& location) {
  if (remote_ && is_on_device(location.string())) {
    provided.open.location = location;
    provided.libraries = {is_library(location) ? location.parent_path() : location};
  } else if (fs::is_directory(location)) {
    const Path given = existing(location, "the runtime");
    const std::optional<Path> main = library_folder(target, given);
    const Path folder = main ? wheels_folder(given, *main) : given;
    std::vector<Path> libraries{main.value_or(folder)};
    if (const KnownPlugin* plugin = plugin_of(target)) {
      for (const std::string& more : plugin->library_folders) {
        if (fs::is_directory(folder / more)) libraries.push_back(folder / more);
      }
    }
    const Path staged = !remote_ ? folder : stage(main ? runtime_files(folder, libraries) : files_in(folder));
    provided.open.location = staged;
    for (const Path& one : libraries)
      provided.libraries.push_back(one == folder ? staged : staged / one.lexically_relative(folder));
  } else {
    provided.open.location = stage_path(location, "the runtime");
    provided.libraries = {Path(provided.open.location).parent_path()};
  }
}

Settings Device::environment_for(const Target& target) {
  const std::vector<Path>& libraries = provision(target).libraries;
  std::vector<std::string> folders(libraries.begin(), libraries.end());
  if (const auto decoder = decoder_target(target))
    std::ranges::copy(provision(*decoder).libraries, std::back_inserter(folders));
  for (const auto& [key, value] : target.options) {
    const std::vector<std::string> ours = split(value, ':');
    const std::vector<std::string> theirs = remote_ ? stage_parts(ours) : ours;
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (!names_our_file(ours[i])) continue;
      if (fs::is_directory(ours[i])) folders.push_back(fs::absolute(theirs[i]));
      if (is_library(ours[i])) folders.push_back(fs::absolute(theirs[i]).parent_path());
    }
  }

  Settings variables = options_.environment;
  if (folders.empty()) return variables;
  for (const auto& [name, separator] : kLoaderPaths) {
    if (remote_ && remote_->login().variables.contains(name))
      variables.try_emplace(name, remote_->login().variables.at(name));
    if (const auto inherited = environment(name); inherited && !remote_) variables.try_emplace(name, *inherited);
    variables[name] = join(folders, separator) + (variables.contains(name) ? separator + variables.at(name) : "");
  }
  return variables;
}

Worker Device::start_worker(const Settings& environment) {
  const std::vector<std::string> command{support_folder() / "nndyno-worker"};
  Worker worker(
      remote_ ? remote_->start_worker(environment) : std::make_unique<Process>(command, environment, observer()),
      options_.timeout);
  worker.call(protocol::Greet{std::string(version()), options_.cpus});
  return worker;
}

DeviceFolder::DeviceFolder(const Device& device)
    : remote_(device.remote()), path_(remote_ != nullptr ? remote_->make_scratch_folder() : local_.emplace().path()) {}

DeviceFolder::~DeviceFolder() {
  if (remote_ != nullptr) remote_->remove(path_);
}

std::uint64_t DeviceFolder::bytes() const {
  if (remote_ != nullptr) return remote_->bytes_in(path_);
  std::uint64_t bytes = 0;
  for (const std::string& name : files_in(path_).names) bytes += fs::file_size(path_ / name);
  return bytes;
}

}  // namespace nndyno
