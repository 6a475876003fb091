#include "nndyno/store/runtimes.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/os/files.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/find_wheel.h"
#include "nndyno/store/home.h"
#include "nndyno/store/wheel_index.h"
#include "nndyno/store/zip.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

std::string label_of(const Platform& platform) { return platform.android() ? platform.name() : platform.architecture; }

Path folder_of(const RuntimeSpec& spec) { return cache_home() / "runtimes" / label_of(spec.platform) / spec.name; }

// Oldest first.
std::vector<InstalledRuntime> installed(const RuntimeSpec& spec) {
  std::vector<InstalledRuntime> found;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder_of(spec), absent)) {
    const std::string version = entry.path().filename();
    if (is_version(version) && (!spec.version || version_matches(version, *spec.version))) {
      found.push_back({spec.name, version, label_of(spec.platform), entry.path()});
    }
  }
  std::ranges::sort(found, version_less, &InstalledRuntime::version);
  return found;
}

std::string size_text(const std::vector<FoundWheel>& wheels, const Observer& observer) {
  std::int64_t bytes = 0;
  for (const FoundWheel& wheel : wheels) {
    const auto size = parse_integer(download_headers(wheel.request, observer).headers["content-length"]);
    if (!size) return ", of a size that the index does not tell,";
    bytes += *size;
  }
  return fmt::format(", a download of {:.1f} MB,", static_cast<double>(bytes) / 1e6);
}

// The one right to change a runtime's folder, and a scratch folder beside its versions.
class RuntimeLock {
 public:
  RuntimeLock(const RuntimeSpec& spec, const Observer& observer)
      : lock_(lock_exclusively(folder_of(spec) / "lock", "another nndyno to finish with " + spec.name, observer)),
        scratch_(emptied(folder_of(spec) / "partial")) {}

  const Path& scratch() const { return scratch_.path(); }

 private:
  static Path emptied(const Path& folder) {
    fs::remove_all(folder);  // what a killed download left
    fs::create_directory(folder);
    return folder;
  }

  Descriptor lock_;
  TemporaryDirectory scratch_;
};

}  // namespace

std::vector<InstalledRuntime> installed_runtimes() {
  std::vector<InstalledRuntime> all;
  for (const KnownRuntime& runtime : installables()) {
    std::error_code absent;
    for (const auto& architecture : fs::directory_iterator(cache_home() / "runtimes", absent)) {
      std::ranges::move(installed({runtime.name, std::nullopt, {"linux", architecture.path().filename()}}),
                        std::back_inserter(all));
    }
  }
  return all;
}

InstalledRuntime ensure_installed(const RuntimeSpec& asked, bool offline, const Observer& observer, Duration timeout) {
  const KnownRuntime& known = installable(asked.name, asked.platform);
  RuntimeSpec spec{known.name, asked.version, asked.platform};
  if (const auto cause = why_not_installable(known, spec.platform)) throw bad_input(*cause);
  if (known.pinned && spec.version && !version_matches(known.version, *spec.version)) {
    throw bad_input(
        fmt::format("{0} has no stable interface, so this nndyno runs {0} {1} only, not {2}; build an adapter for {2} "
                    "and give it as adapter=PATH",
                    spec.name, known.version, *spec.version));
  }
  if (known.pinned || !spec.version) spec.version = known.version;
  if (const auto found = installed(spec); !found.empty()) return found.back();
  if (offline) {
    throw bad_input(fmt::format(
        "{0} {1} is not installed, and --offline forbids downloading it; run `nndyno runtimes install {0}@{1}{2}`",
        spec.name, *spec.version, spec.platform == host_platform() ? "" : " --platform " + spec.platform.name()));
  }

  const RuntimeLock lock(spec, observer);
  if (const auto found = installed(spec); !found.empty()) return found.back();
  std::vector<FoundWheel> wheels{find_wheel(spec, known.package, lock.scratch(), timeout, observer)};
  for (const auto& [package, version] : known.requirements)
    wheels.push_back(find_wheel({package, version, spec.platform}, package, lock.scratch(), timeout, observer));
  const Wheel& wheel = wheels.front().wheel;
  if (wheel.yanked) observer.notice(fmt::format("its makers have yanked {} {}", spec.name, wheel.version));
  const Path folder = folder_of(spec) / wheel.version;
  const bool is_plugin = known.formats.empty();  // naming an accelerator does not lead one to expect a download
  observer.notice(fmt::format("installing {} {}{}{} in {}", spec.name, wheel.version,
                              spec.name == asked.name ? "" : ", which holds " + asked.name + " too,",
                              is_plugin ? size_text(wheels, observer) : "", folder.string()));
  for (const FoundWheel& each : wheels) {
    const Path archive = lock.scratch() / "wheel";
    download(each.request, {each.wheel.sha256}, archive, observer);
    ZipFile(archive).extract(lock.scratch() / "unpacked");
    fs::remove(archive);
  }
  if (!find_library(known, lock.scratch() / "unpacked")) {
    throw bad_input(
        fmt::format("the wheel of {} {} holds no {}; choose a newer release, or give your own build as {}@PATH",
                    spec.name, wheel.version, join(known.libraries, " or "), spec.name));
  }
  flush_file_system(lock.scratch());  // a power cut must not leave the name without the contents
  fs::rename(lock.scratch() / "unpacked", folder);
  return {spec.name, wheel.version, label_of(spec.platform), folder};
}

Descriptor hold_runtime(const InstalledRuntime& runtime) {
  Descriptor folder = open_to_read(runtime.folder);
  wait_for_shared_lock(folder);
  if (!fs::exists(runtime.folder)) throw Error(ErrorKind::failed, runtime.name + " was removed just now; try again");
  return folder;
}

std::vector<InstalledRuntime> uninstall(const RuntimeSpec& asked, const Observer& observer) {
  const RuntimeSpec spec{installable(asked.name, asked.platform).name, asked.version, asked.platform};
  const RuntimeLock lock(spec, observer);
  auto runtimes = installed(spec);
  if (runtimes.empty()) {
    throw bad_input(fmt::format("{}{} is not installed; `nndyno runtimes list` shows what is", spec.name,
                                spec.version ? " " + *spec.version : ""));
  }
  std::vector<Descriptor> locks;
  for (const InstalledRuntime& runtime : runtimes) {
    if (!try_lock(locks.emplace_back(open_to_read(runtime.folder)), runtime.folder)) {
      throw bad_input(fmt::format("{} {} is in use by another nndyno; try again when that has ended", runtime.name,
                                  runtime.version));
    }
  }
  for (const InstalledRuntime& runtime : runtimes) fs::rename(runtime.folder, lock.scratch() / runtime.version);
  return runtimes;
}

}  // namespace nndyno
