#pragma once

#include <map>

#include "nndyno/device/file_set.h"
#include "nndyno/device/options.h"
#include "nndyno/device/worker.h"
#include "nndyno/os/platform.h"

namespace nndyno {

struct KnownPlugin;

namespace remote {
class Remote;
}

// A worker with a runtime open in it.
struct RuntimeWorker {
  Worker worker;
  RuntimeInfo runtime;
};

// The target that the option `decoder` names, with the options under `decoder.`, and else this one's threads, mmap and
// precision. Absent if the decoder runs where the encoder does.
std::optional<Target> decoder_target(const Target& target);
inline bool is_for_decoder(const std::string& option) { return option == "decoder" || option.starts_with("decoder."); }

// The machine on which models run.
class Device {
 public:
  enum class Access { exclusive, look };

  // Connects to the one device that the options name. Unless it is only to look, it waits for other runs there to end.
  explicit Device(DeviceOptions options, Access access = Access::exclusive);
  Device(const Device&) = delete;
  ~Device();

  const std::string& name() const { return name_; }
  const DeviceOptions& options() const { return options_; }  // with `cores` turned into `cpus`
  const Observer& observer() const { return options_.observer; }
  bool offline() const { return options_.offline; }
  void set_timeout(Duration timeout) { options_.timeout = timeout; }  // of the workers that start from now on
  Platform platform() const;
  std::optional<std::int64_t> android_sdk() const;

  // Null for the local one.
  remote::Remote* remote() const { return remote_.get(); }
  Duration round_trip() const;

  // A clock for budgets, which stands still while messages and files are on their way.
  Duration clock() const;

  // Fresh readings.
  Machine probe();

  // Installs and sends the target's runtime if it is missing, so that no time budget pays for that.
  void provide(const Target& target);

  RuntimeWorker start(const Target& target) { return start(target, {}); }
  // One that loads model after model, and whose time and memory are not measured.
  RuntimeWorker start_unmeasured(const Target& target);
  // What opens the target's runtime in a worker that was started for it, or for a target whose decoder it is.
  const protocol::Open& open_request(const Target& target) { return provision(target).open; }
  // With no runtime, to read sensors beside the others.
  Worker start_bare() { return start_worker(options_.environment); }

  // Replaces this process with a worker that does the job by itself. Only on the local device.
  [[noreturn]] void become_worker(const Target& target, protocol::Stress stress, Duration duration);

  // What the target's runtime says of itself.
  const RuntimeInfo& describe(const Target& target);

  // Of the host's libraries and weights that the target names, which its version does not tell. Absent if none.
  const std::optional<std::string>& files_sha256(const Target& target);

  // The folder in which a worker finds these files of the host's.
  Path stage(const FileSet& file_set);

  // The target's options, with each of the host's files that they name as a worker finds it, and with the plug-in
  // that its accelerator needs.
  Settings stage_options(const Target& target);

 private:
  struct Provision {
    protocol::Open open;
    std::vector<Path> libraries;  // folders
    std::optional<Path> plugin;
    std::vector<Descriptor> holds;
    std::optional<RuntimeInfo> description;
  };

  Provision& provision(const Target& asked);
  const KnownPlugin* plugin_of(const Target& target) const;
  void install_runtime(Provision& provided, const Target& target);
  void place_plugin(Provision& provided, const KnownPlugin& plugin, const Path& folder);
  void place_runtime(Provision& provided, const Target& target, const Path& location);
  std::string stage_path(const std::string& path, std::string_view what);
  std::vector<std::string> stage_parts(std::vector<std::string> parts);
  RuntimeWorker start(const Target& target, Settings defaults);
  Settings environment_for(const Target& target);
  Worker start_worker(const Settings& environment);

  DeviceOptions options_;
  std::string name_;
  std::unique_ptr<remote::Remote> remote_;
  std::map<std::string, Provision> provisions_;
  std::map<std::string, std::optional<std::string>> target_hashes_;
};

// A new folder on a device, which is removed with its contents.
class DeviceFolder {
 public:
  explicit DeviceFolder(const Device& device);
  DeviceFolder(const DeviceFolder&) = delete;
  ~DeviceFolder();

  const Path& path() const { return path_; }
  std::uint64_t bytes() const;

 private:
  remote::Remote* remote_;
  std::optional<TemporaryDirectory> local_;
  Path path_;
};

}  // namespace nndyno
