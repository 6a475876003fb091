#include "nndyno/report/report.h"

#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/result/json.h"

namespace nndyno::cli {
namespace {

int write_report(const std::vector<std::string>& paths, Outputs& outputs) {
  if (outputs.given().empty()) throw bad_input("say where the report goes, as in -o report.html");
  outputs.claim_destinations();
  std::vector<Document> documents;
  for (const Path& file : result_files(paths)) {
    const std::string& command = documents.emplace_back(read_document(file)).command;
    if (!can_show(command))
      throw bad_input(file.string() + " is a result of '" + command + "', which this nndyno does not know");
  }
  return outputs.write(std::move(documents));
}

}  // namespace

Command report_command() {
  const auto paths = std::make_shared<std::vector<std::string>>();
  const auto outputs = std::make_shared<Outputs>(Outputs::of_stored_results());
  return {"report",
          "Turn stored results into one page that opens offline, or into another format",
          {"nndyno report results.json -o report.html", "nndyno report bench.json eval.json --markdown summary.md",
           "nndyno report bench.json eval.json --title 'Is int8 good enough?' --no-images -o report.html"},
          {{"What to show", {list_flag("RESULT", "a file that --json wrote, or a folder of them", *paths)}},
           outputs->flags()},
          [=] { return write_report(*paths, *outputs); }};
}

}  // namespace nndyno::cli
