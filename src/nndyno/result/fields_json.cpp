#include "nndyno/result/fields_json.h"

#include <algorithm>

namespace nndyno {
namespace {

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

void print(std::string& out, const Json& json, std::size_t depth) {
  const bool flat = json.is_array() && std::ranges::none_of(json, &Json::is_structured);
  if (flat || !json.is_structured() || json.empty()) {
    out += compact(json);
    return;
  }
  out += json.is_object() ? "{\n" : "[\n";
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (item != json.begin()) out += ",\n";
    out.append(2 * (depth + 1), ' ');
    if (json.is_object()) out += compact(item.key()) + ": ";
    print(out, *item, depth + 1);
  }
  out.append("\n").append(2 * depth, ' ') += json.is_object() ? '}' : ']';
}

}  // namespace

void expect_json(bool fits, const Json& json, std::string_view expected) {
  constexpr std::size_t kShown = 40;
  if (!fits) throw bad_input("expected " + std::string(expected) + ", not " + compact(json).substr(0, kShown));
}

void throw_at(std::string_view key, const Error& error) { throw bad_input(std::string(key) + ": " + error.what()); }

std::string json_text(const Json& json) {
  std::string text;
  print(text, json, 0);
  return text += '\n';
}

Json read_json(const Path& file) {
  constexpr std::size_t kMostBytes = 1 << 30;
  constexpr int kMostDepth = 64;
  const FileBytes bytes(file);
  if (bytes.text().empty()) throw bad_input(file.string() + " is empty");
  if (bytes.text().size() > kMostBytes) throw bad_input(file.string() + " is larger than 1 GiB");
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMostDepth) throw bad_input(file.string() + " is nested more than 64 deep");
    return true;
  };
  try {
    return Json::parse(bytes.text(), limit_depth, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw bad_input(file.string() + " is not JSON in UTF-8: " + std::string(what.substr(what.find(' ') + 1, 300)));
  }
}

}  // namespace nndyno
