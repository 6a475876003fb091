#include "nndyno/store/runtimes.h"

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/commands.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/home.h"
#include "nndyno/store/own_build.h"
#include "nndyno/store/wheel_index.h"

namespace nndyno {
namespace {

RuntimeSpec spec_of(const std::string& text, const InstallOptions& options) {
  const std::vector<std::string> parts = split(text, '@');
  const auto version = parts.size() > 1 ? std::optional(parts[1]) : std::nullopt;
  if (parts.size() > 2 || text.find_first_of(":,") != std::string::npos || (version && !is_version(*version))) {
    throw bad_input("'" + text + "' is more than a runtime; write NAME or NAME@VERSION");
  }
  return {lowercase(parts[0]), version, options.platform ? parse_platform(*options.platform) : host_platform()};
}

RuntimeListing listing_of(const InstalledRuntime& runtime) {
  const KnownRuntime& known = installable(runtime.name);
  const bool is_default = runtime.version == known.version && runtime.architecture == host_platform().architecture;
  return {runtime.name, runtime.version, runtime.architecture, known.formats, is_default, runtime.folder};
}

}  // namespace

RuntimeListing install_runtime(const std::string& runtime, const InstallOptions& options) {
  const std::size_t at = runtime.find('@');
  if (const RuntimeSpec named = spec_of(runtime.substr(0, at), options);
      at != std::string::npos && installable(named.name).own_build())
    return listing_of(choose_build(named, with_home(runtime.substr(at + 1)), options.observer));
  return listing_of(ensure_installed(spec_of(runtime, options), false, options.observer, options.timeout));
}

std::vector<RuntimeListing> remove_runtime(const std::string& runtime, const InstallOptions& options) {
  const RuntimeSpec spec = spec_of(runtime, options);
  if (installable(spec.name).own_build()) return {listing_of(forget_build(spec))};
  return mapped(uninstall(spec, options.observer), listing_of);
}

Document list_runtimes() {
  Document document = begin_document("runtimes");
  auto& listed = document.runtimes.emplace();
  std::vector<InstalledRuntime> installed = installed_runtimes();
  for (const KnownRuntime& known : installables()) {
    if (const auto chosen = known.own_build() ? chosen_build({known.name}) : std::nullopt) installed.push_back(*chosen);
    bool has_default = false;
    for (const InstalledRuntime& runtime : installed) {
      if (runtime.name == known.name) has_default |= listed.emplace_back(listing_of(runtime)).default_;
    }
    if (!has_default && !known.formats.empty())
      listed.push_back({known.name, known.version, host_platform().architecture, known.formats, true});
  }
  return document;
}

}  // namespace nndyno
