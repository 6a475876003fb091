#include "nndyno/cli/switching.h"

#include "nndyno/core/text.h"

namespace nndyno::cli {
namespace {

// The manual's own tables, so that the two cannot differ.
constexpr std::string_view kSwitchingPage =
#include "switching.md.inc"
    ;

struct Tool {
  std::string name;
  std::vector<std::string> translations;
};

std::vector<Tool> tools_with(const std::vector<std::string>& words) {
  std::vector<Tool> tools;
  for (const std::string& line : split(kSwitchingPage, '\n')) {
    if (line.starts_with("## ")) tools.push_back({line.substr(3)});
    if (!line.starts_with("| `")) continue;
    const auto cells = split(line, '|');
    for (const std::string& word : words) {
      if (cells.at(1).find('`' + word + '`') == std::string::npos) continue;
      tools.back().translations.push_back(word + " is " + std::string(trim(cells.at(2))));
    }
  }
  return tools;
}

}  // namespace

std::optional<std::string> translate(const std::vector<std::string>& words) {
  const auto count = [](const Tool& tool) { return tool.translations.size(); };
  const std::vector<Tool> tools = tools_with(words);
  const std::size_t most = count(std::ranges::max(tools, {}, count));
  if (most == 0) return std::nullopt;
  std::vector<std::string> paragraphs;
  for (const Tool& tool : tools) {
    if (count(tool) == most) paragraphs.push_back(tool.name + "'s " + join(tool.translations, "; its "));
  }
  return "here, " + join(paragraphs, "; and ");
}

}  // namespace nndyno::cli
