#include "nndyno/device/device.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "nndyno/core/version.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/home.h"
#include "nndyno/store/installation.h"
#include "nndyno/store/runtimes.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

Path existing(const std::string& path, std::string_view what) {
  if (!fs::exists(path)) throw bad_input(fmt::format("{} {} does not exist", what, path));
  return fs::absolute(path);
}

// The folder in which the runtime's main library lies.
Path library_folder(const std::string& runtime, const Path& location) {
  if (!fs::is_directory(location)) return location.parent_path();
  const auto known = std::ranges::find(known_runtimes(), runtime, &KnownRuntime::name);
  if (known == known_runtimes().end()) return location;
  if (const auto library = find_library(*known, location)) return library->parent_path();
  throw bad_input(
      fmt::format("{} holds no {}, so it is not a build of {}", location.string(), known->library, runtime));
}

void prepend(Settings& variables, const char* name, const std::string& value, char separator) {
  const auto given = variables.find(name);
  const auto rest = given != variables.end() ? given->second : environment(name);
  variables[name] = rest ? value + separator + *rest : value;
}

}  // namespace

Device::Device(DeviceOptions options) : options_(std::move(options)) {
  if (options_.name != "local") throw bad_input("unknown device '" + options_.name + "'; this nndyno runs on: local");
}

Machine Device::probe() { return start_worker({}).call(protocol::Probe{}); }

void Device::provide(const Target& target) { provision(target); }

RuntimeWorker Device::start(const Target& target) {
  const Provision& provided = provision(target);
  Worker worker = start_worker(provided.environment);
  RuntimeInfo runtime = worker.call(provided.open);
  return {std::move(worker), std::move(runtime)};
}

void Device::become_worker(const Target& target, protocol::Stress stress, Duration duration) {
  const Provision& provided = provision(target);
  Bytes job;
  protocol::encode(job,
                   protocol::Solo{{std::string(version()), options_.cpus}, provided.open, std::move(stress), duration});
  const Descriptor file(::memfd_create("nndyno-job", 0));
  const Path program = support_folder() / "nndyno-worker";
  for (const auto& [name, value] : provided.environment) ::setenv(name.c_str(), value.c_str(), 1);
  if (write_all(file.get(), job))
    ::execl(program.c_str(), program.c_str(), fmt::format("/proc/self/fd/{}", file.get()).c_str(), nullptr);
  throw Error(ErrorKind::failed, file_error(program, "start").what());
}

const RuntimeInfo& Device::describe(const Target& target) {
  auto& description = provision(target).description;
  if (!description) description = start(target).runtime;
  return *description;
}

std::string Device::stage(const Path& file) { return fs::absolute(file); }

Device::Provision& Device::provision(const Target& target) {
  const std::string key = target_text(
      {.runtime = target.runtime, .version = target.version, .path = target.path, .adapter = target.adapter});
  if (const auto found = provisions_.find(key); found != provisions_.end()) return found->second;

  Provision provided{.environment = options_.environment};
  provided.open.adapter =
      existing(target.adapter.value_or(support_folder() / ("adapter-" + target.runtime + ".so")), "the adapter");
  if (target.path) {
    provided.open.location = existing(*target.path, "the runtime");
  } else if (std::ranges::count(known_runtimes(), target.runtime, &KnownRuntime::name) > 0) {
    const InstalledRuntime runtime =
        install_runtime({target.runtime, target.version}, options_.offline, options_.observer);
    provided.hold = hold_runtime(runtime);
    provided.open.location = runtime.folder;
  }
  if (!provided.open.location.empty()) {
    const Path libraries = library_folder(target.runtime, provided.open.location);
    prepend(provided.environment, "LD_LIBRARY_PATH", libraries, ':');
    prepend(provided.environment, "ADSP_LIBRARY_PATH", libraries, ';');  // where Qualcomm's backend looks for DSP code
  }
  return provisions_.emplace(key, std::move(provided)).first->second;
}

Worker Device::start_worker(const Settings& environment) {
  const std::vector<std::string> command{support_folder() / "nndyno-worker"};
  Worker worker(std::make_unique<Process>(command, environment, options_.observer), options_.timeout);
  worker.call(protocol::Greet{std::string(version()), options_.cpus});
  return worker;
}

}  // namespace nndyno
