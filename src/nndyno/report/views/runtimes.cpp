#include "nndyno/core/text.h"
#include "nndyno/report/views/views.h"

namespace nndyno {

Table runtimes_table(const Document& document) {
  Table table{{{"runtime"}, {"version"}, {"default"}, {"platform"}, {"reads"}, {"folder"}}};
  for (const RuntimeListing& runtime : document.runtimes.value_or(std::vector<RuntimeListing>())) {
    table.rows.push_back({runtime.name, runtime.version, runtime.default_ ? "yes" : "", runtime.architecture,
                          join(runtime.formats), runtime.folder.value_or("not installed")});
  }
  return table;
}

Page runtimes_details(const Document& document) { return {runtimes_table(document)}; }

}  // namespace nndyno
