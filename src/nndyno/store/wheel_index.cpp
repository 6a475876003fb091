#include "nndyno/store/wheel_index.h"

#include <algorithm>

#include "nndyno/core/text.h"

namespace nndyno {
namespace {

std::vector<std::int64_t> numbers_of(const std::string& version) {
  std::vector<std::int64_t> numbers;
  for (const std::string& part : split(version, '.')) numbers.push_back(parse_integer(part).value_or(0));
  return numbers;
}

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const auto start = text.find(open);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find(close));
}

// The native libraries are the same for every Python. Preferring one makes the choice repeatable.
std::pair<bool, bool> preference(const Wheel& wheel) {
  return {!wheel.yanked, wheel.file_name.find("-cp312-") != std::string::npos};
}

}  // namespace

bool is_version(std::string_view text) {
  return std::ranges::all_of(split(text, '.'), [](const std::string& part) { return parse_integer(part) >= 0; });
}

bool version_matches(const std::string& version, const std::string& wanted) {
  return version == wanted || version.starts_with(wanted + ".");
}

bool version_less(const std::string& a, const std::string& b) { return numbers_of(a) < numbers_of(b); }

std::vector<Wheel> wheels_on_page(std::string_view html, const Platform& platform, const std::string& pinned) {
  std::vector<Wheel> wheels;
  for (auto at = html.find("<a "); at != std::string_view::npos; at = html.find("<a ", at + 1)) {
    const std::string_view anchor = html.substr(at, html.find('<', at + 1) - at);
    const std::string_view href = between(anchor, "href=\"", "\"");
    std::string link(href.substr(0, href.find('#')));
    for (auto amp = link.find("&amp;"); amp != std::string::npos; amp = link.find("&amp;", amp + 1))
      link.erase(amp + 1, 4);
    const std::string file_name = split(split(link, '?').front(), '/').back();
    const auto tags = split(file_name, '-');
    const bool yanked = anchor.find("data-yanked") != std::string_view::npos;
    if (tags.size() < 5 || !is_version(tags[1]) || !platform.takes_wheel(tags.back()) ||
        (yanked && tags[1] != pinned)) {
      continue;
    }
    wheels.push_back({file_name, tags[1], link, std::string(between(href, "#sha256=", "&")), yanked});
  }
  std::ranges::stable_sort(wheels, [](const Wheel& a, const Wheel& b) {
    return a.version == b.version ? preference(a) < preference(b) : version_less(a.version, b.version);
  });
  return wheels;
}

}  // namespace nndyno
