#include "nndyno/measure/runtimes.h"

#include <algorithm>

#include "nndyno/device/target.h"
#include "nndyno/engine/record.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/runtimes.h"

namespace nndyno {
namespace {

RuntimeSpec spec_of(const std::string& text, const InstallOptions& options) {
  const Target target = parse_target(text);
  if (target != Target{.runtime = target.runtime, .version = target.version}) {
    throw bad_input("'" + text + "' is more than a runtime; write NAME or NAME@VERSION");
  }
  return {target.runtime, target.version, options.platform ? parse_platform(*options.platform) : host_platform()};
}

RuntimeListing listing_of(const InstalledRuntime& runtime) {
  const KnownRuntime& known = known_runtime(runtime.name);
  const bool is_default = runtime.version == known.version && runtime.architecture == host_platform().architecture;
  return {runtime.name, runtime.version, runtime.architecture, known.formats, is_default, runtime.folder};
}

}  // namespace

RuntimeListing install_runtime(const std::string& runtime, const InstallOptions& options) {
  return listing_of(ensure_installed(spec_of(runtime, options), false, options.observer, options.timeout));
}

std::vector<RuntimeListing> remove_runtime(const std::string& runtime, const InstallOptions& options) {
  std::vector<RuntimeListing> removed;
  std::ranges::transform(uninstall(spec_of(runtime, options), options.observer), std::back_inserter(removed),
                         listing_of);
  return removed;
}

Document list_runtimes() {
  Document document = begin_document("runtimes");
  auto& listed = document.runtimes.emplace();
  const std::vector<InstalledRuntime> installed = installed_runtimes();
  for (const KnownRuntime& known : known_runtimes()) {
    bool has_default = false;
    for (const InstalledRuntime& runtime : installed) {
      if (runtime.name == known.name) has_default |= listed.emplace_back(listing_of(runtime)).default_;
    }
    if (!has_default) listed.push_back({known.name, known.version, host_platform().architecture, known.formats, true});
  }
  return document;
}

}  // namespace nndyno
