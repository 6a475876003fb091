#include "nndyno/measure/runtimes.h"

#include "nndyno/measure/setup/record.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/runtimes.h"

namespace nndyno {

Document list_runtimes() {
  Document document = begin_document("runtimes");
  auto& listed = document.runtimes.emplace();
  const std::vector<InstalledRuntime> installed = installed_runtimes();
  for (const KnownRuntime& known : known_runtimes()) {
    bool has_default = false;
    for (const InstalledRuntime& runtime : installed) {
      if (runtime.name != known.name) continue;
      const bool is_default = runtime.version == known.version && runtime.architecture == host_platform().architecture;
      listed.push_back(
          {runtime.name, runtime.version, runtime.architecture, known.formats, is_default, runtime.folder});
      has_default |= is_default;
    }
    if (!has_default) listed.push_back({known.name, known.version, host_platform().architecture, known.formats, true});
  }
  return document;
}

}  // namespace nndyno
