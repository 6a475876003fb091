// Suites, dumps' manifests, and results through to all that is made from them.
#include "fuzz/fuzz.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/layers/manifest.h"
#include "nndyno/measure/suite/models_list.h"
#include "nndyno/report/report.h"
#include "nndyno/result/document.h"

namespace nndyno::fuzz {
namespace {

void read_suite(const std::string& input) { suites::read_models_list(saved("suite.json", input)); }

Seeds suite_seeds() {
  Seeds seeds = files_in("fixtures/schema-1/suite/suite.json");
  seeds.emplace_back(R"({"models": [{"name": "a", "testName": "b", "inputSize": [1, 2], "dataSize": 1, "atol": 0.1,
      "shapes": {"x": [1]}, "dims": {"n": 2}, "fills": {"x": 1}, "targets": ["litert:cpu"], "minSdkVersion": 27,
      "inputScale": 0.5, "inputZeroPoint": 128, "evaluator": {"className": "TopK", "expectedTop1": 0.5},
      "dataset": {"inputPath": "i", "groundTruth": "t", "labels": "l", "preprocessor": "Inception"}}]})");
  return seeds;
}

void read_dump(const std::string& input) { layers::read_manifest(saved(layers::kManifestName, input).parent_path()); }

void show(const Document& document) {
  to_text(page_of(document));
  to_markdown(page_of(document));
  to_csv(table_of(document));
  to_html({&document, 1});
}

void read_result(const std::string& input) {
  const Path file = saved("result.json", input);
  const Document document = read_document(file);
  show(document);
  if (document.command == "suite") show(merge({file}));
  if (document.command == "bench") to_google_benchmark({&document, 1});
  if (document.command == "bench" || document.command == "suite" || document.command == "eval" ||
      document.command == "generate") {
    show(compare({&document, 1}, {&document, 1}));
  }
}

const Register kSuite("suite", {read_suite, suite_seeds});
const Register kManifest("manifest", {read_dump, [] { return files_in("fixtures/schema-1/dump/manifest.json"); }});
const Register kResult("result", {read_result, [] { return files_in("fixtures/schema-1/results"); }});

}  // namespace
}  // namespace nndyno::fuzz
