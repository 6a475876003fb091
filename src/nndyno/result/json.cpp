#include "nndyno/result/json.h"

#include <simdjson.h>

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/result/check.h"
#include "nndyno/result/document_text.h"
#include "nndyno/result/fields_json.h"
#include "nndyno/result/json_files.h"
#include "nndyno/result/upgrade.h"
#include "nndyno/store/text_file.h"

namespace nndyno {

std::string to_json(const Document& document) { return document_text(document, true); }

std::string to_compact_json(const Document& document) { return document_text(document, false); }

std::string valid_utf8(const std::string& text) {
  return simdjson::validate_utf8(text) ? text : Json::parse(json_text(text)).get<std::string>();
}

std::string json_string(const std::string& text) { return compact_json(text); }

namespace {

Document read_carefully(const Path& file) {
  const Json json = read_json(file);
  if (!json.is_object() || !json.contains("schema") || !json.contains("results")) {
    throw bad_input(file.string() + " is not a result of nndyno's; those are written by --json");
  }
  if (!json["schema"].is_number_integer() || json["schema"] < 1) {
    throw bad_input(file.string() + " is not a result of nndyno's: its schema is not a version's number");
  }
  if (json["schema"] != Document::kSchema) {
    throw bad_input(file.string() + " has schema " + json["schema"].dump() + ", which needs a newer nndyno");
  }
  Document document;
  from_json_at(file.string(), json, document);
  return document;
}

}  // namespace

Document read_document(const Path& file) {
  std::optional<Document> plain = read_plain_document(TextFile(file).text());
  Document document = plain ? std::move(*plain) : read_carefully(file);
  try {
    check_document(document);
  } catch (const Error& error) {
    throw_at(file.string(), error);
  }
  upgrade(document);
  return document;
}

std::set<Path> json_files_in(const Path& folder) {
  std::set<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (lowercase(entry.path().extension().string()) == ".json") files.insert(entry.path());
  }
  return files;
}

std::vector<Path> result_files(const std::vector<std::string>& paths) {
  std::vector<Path> files;
  for (const std::string& path : paths) {
    if (!std::filesystem::is_directory(path)) {
      files.emplace_back(path);
      continue;
    }
    const std::set<Path> inside = json_files_in(path);
    if (inside.empty()) throw bad_input(path + " holds no .json file");
    files.insert(files.end(), inside.begin(), inside.end());
  }
  return files;
}

}  // namespace nndyno
