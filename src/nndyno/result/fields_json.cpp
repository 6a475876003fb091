#include "nndyno/result/fields_json.h"

#include <algorithm>
#include <set>

#include "nndyno/result/escape.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

// A first pass over a file. The parser's own hook takes quadratic time in a list's length, as does an object in its
// number of keys.
class JsonLimits : public nlohmann::detail::json_sax_acceptor<Json> {
 public:
  explicit JsonLimits(std::string file) : file_(std::move(file)) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the parser is a template on this class
  bool start_object(std::size_t /*size*/) {
    constexpr std::size_t kMostDepth = 64;
    keys_.emplace_back();
    if (keys_.size() > kMostDepth) throw bad_input(file_ + " is nested more than 64 deep");
    return true;
  }
  bool key(std::string& key) {
    constexpr std::size_t kMostKeys = 10'000;
    if (!keys_.back().insert(key).second)
      throw bad_input(file_ + " has the key " + compact_json(key.substr(0, 80)) + " twice in one object; keep one");
    if (keys_.back().size() > kMostKeys) throw bad_input(file_ + " has an object with more than 10,000 keys");
    return true;
  }
  bool end_object() {
    keys_.pop_back();
    return true;
  }
  bool start_array(std::size_t size) { return start_object(size); }
  bool end_array() { return end_object(); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  std::string file_;
  std::vector<std::set<std::string>> keys_;  // of each object or list that is open
};

void print(std::string& out, const Json& json, std::size_t depth) {
  const bool flat = json.is_array() && std::ranges::none_of(json, &Json::is_structured);
  if (flat || !json.is_structured() || json.empty()) {
    out += compact_json(json);
    return;
  }
  out += json.is_object() ? "{\n" : "[\n";
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (item != json.begin()) out += ",\n";
    out.append(2 * (depth + 1), ' ');
    if (json.is_object()) out += compact_json(item.key()) + ": ";
    print(out, *item, depth + 1);
  }
  out.append("\n").append(2 * depth, ' ') += json.is_object() ? '}' : ']';
}

}  // namespace

void expect_json(bool fits, const Json& json, std::string_view expected) {
  constexpr std::size_t kShown = 40;
  if (!fits) throw bad_input("expected " + std::string(expected) + ", not " + compact_json(json).substr(0, kShown));
}

void throw_at(std::string_view key, const Error& error) { throw bad_input(std::string(key) + ": " + error.what()); }

std::string compact_json(const Json& json) {
  return escape_unicode_controls(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string json_text(const Json& json) {
  std::string text;
  print(text, json, 0);
  return text += '\n';
}

Json read_json(const Path& file) {
  const TextFile bytes(file);
  if (bytes.text().empty()) throw bad_input(file.string() + " is empty");
  JsonLimits limits(file.string());
  Json::sax_parse(bytes.text(), &limits, Json::input_format_t::json, true, /*ignore_comments=*/true);
  try {
    return Json::parse(bytes.text(), nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw bad_input(file.string() + " is not JSON in UTF-8: " + std::string(what.substr(what.find(' ') + 1, 300)));
  }
}

}  // namespace nndyno
