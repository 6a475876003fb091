#include "nndyno/result/json.h"

#include "nndyno/result/fields_json.h"

namespace nndyno {

std::string to_json(const Document& document) {
  Json json = to_json_value(document);
  for (Json& result : json["results"]) {
    for (const char* always_there : {"latency", "comparison", "metrics", "culprit"})
      result.emplace(always_there, nullptr);
  }
  return json_text(json);
}

std::string valid_utf8(const std::string& text) { return Json::parse(json_text(text)).get<std::string>(); }

Document read_document(const Path& file) {
  const Json json = read_json(file);
  if (!json.is_object() || !json.contains("schema") || !json.contains("results")) {
    throw bad_input(file.string() + " is not a result of nndyno's; those are written by --json");
  }
  if (json["schema"] != Document::kSchema) {
    throw bad_input(file.string() + " has schema " + json["schema"].dump() + ", which needs a newer nndyno");
  }
  Document document;
  from_json_at(file.string(), json, document);
  return document;
}

}  // namespace nndyno
