// Prints the result document's JSON Schema. Its keys and types come from the structs, the figures' words from their
// table, and all other words from the file that is named.
#include <iostream>

#include "nndyno/core/wording.h"
#include "nndyno/result/fields_json.h"
#include "nndyno/result/figures.h"

namespace {

using namespace nndyno;

template <class T>
std::string type_name() {
  const std::string signature = __PRETTY_FUNCTION__;
  const auto start = signature.find("nndyno::", signature.find("T = ")) + std::string_view("nndyno::").size();
  return signature.substr(start, signature.find_first_of(";]", start) - start);
}

Json figure_notes(const Figure& figure) {
  return {{"description", figure.description}, {"x-unit", name_of(figure.unit)}, {"x-better", name_of(figure.better)}};
}

class Generator {
 public:
  explicit Generator(Json notes) : notes_(std::move(notes)) {}

  Json schema() {
    Json whole{{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "nndyno's result document"}};
    whole.update(object<Document>());
    for (const Figure& figure : figure_table()) {
      if (figure.section == Section::metrics)
        definitions_["result"]["properties"]["metrics"]["properties"][figure.key] = figure_notes(figure);
    }
    whole["$defs"] = definitions_;
    return whole;
  }

 private:
  template <class T>
  Json of() {
    if constexpr (std::is_same_v<T, bool>) {
      return {{"type", "boolean"}};
    } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, Duration>) {
      return {{"type", "integer"}};
    } else if constexpr (std::is_floating_point_v<T>) {
      return {{"type", "number"}};
    } else if constexpr (std::is_same_v<T, std::string>) {
      return {{"type", "string"}};
    } else if constexpr (NamedEnum<T>) {
      return {{"enum", names_in<T>()}};
    } else if constexpr (Optional<T>) {
      return of<typename T::value_type>();
    } else if constexpr (HasFields<T>) {
      const std::string name = notes_of<T>().value("name", type_name<T>());
      if (!definitions_.contains(name)) {
        definitions_[name] = nullptr;  // holds its place, before those that it uses
        Json definition = object<T>();
        definitions_[name] = std::move(definition);
      }
      return {{"$ref", "#/$defs/" + name}};
    } else if constexpr (requires { typename T::mapped_type; }) {
      return {{"type", "object"}, {"additionalProperties", of<typename T::mapped_type>()}};
    } else {
      return {{"type", "array"}, {"items", of<typename T::value_type>()}};
    }
  }

  template <class T>
  Json notes_of() const {
    return notes_.value(type_name<T>(), Json::object());
  }

  template <class T>
  Json object() {
    std::vector<std::pair<std::string, Json>> members;
    const T value{};
    for_each_field(value,
                   [&]<class Member>(std::string_view key, const Member&) { members.emplace_back(key, of<Member>()); });
    return described(type_name<T>(), notes_of<T>(), members);
  }

  // A key's note is its description, or a patch for its schema, in which `nullable` allows null.
  static Json described(const std::string& type, const Json& notes,
                        const std::vector<std::pair<std::string, Json>>& members) {
    Json definition{{"type", "object"}};
    for (const char* key : {"description", "required"}) {
      if (notes.contains(key)) definition[key] = notes[key];
    }
    for (auto [key, schema] : members) {
      Json note = notes.value("keys", Json::object()).value(key, Json::object());
      if (note.is_string()) note = {{"description", note}};
      if (note.erase("nullable") > 0) schema = {{"oneOf", Json::array({{{"type", "null"}}, schema})}};
      schema.merge_patch(note);
      const auto figure = std::ranges::find(figure_table(), type + "." + key, &Figure::place);
      if (figure != figure_table().end()) schema.update(figure_notes(*figure));
      definition["properties"][key] = std::move(schema);
    }
    return definition;
  }

  Json notes_;
  Json definitions_ = Json::object();
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::cout << json_text(Generator(read_json(argv[1])).schema());
}
