#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/result/document.h"

namespace nndyno::cli {

Command show_command() {
  const auto files = std::make_shared<std::vector<std::string>>();
  const auto outputs = std::make_shared<Outputs>(Outputs::in_detail());
  return {"show",
          "Print a stored result in full, and exit as its command did",
          {"nndyno show results.json"},
          {{"What to show", {list_flag("RESULT", "a file that --json wrote", *files)}}, outputs->flags()},
          [=] {
            require(files->size() == 1, "show takes one result; `nndyno report` joins several");
            return outputs->publish([&] { return read_document(files->front()); });
          }};
}

}  // namespace nndyno::cli
