#include "nndyno/report/panels.h"

#include <algorithm>
#include <set>
#include <span>

#include "nndyno/core/containers.h"
#include "nndyno/report/wrap.h"

namespace nndyno {
namespace {

// However narrow the keys and one more column have to be, they fit the page.
constexpr std::size_t kMostKeys = 3;
constexpr std::size_t kKeysWidth = 54;
constexpr std::size_t kFigureWidth = 40;
constexpr std::size_t kTextWidth = 36;
constexpr std::size_t kTitleWidth = 20;

struct Extent {
  std::size_t index;
  std::size_t least;
  std::size_t whole;
  bool joined;  // to the column before it
};

using Extents = std::vector<Extent>;

bool holds_text(const Column& column) { return !column.numeric && !column.outcome; }

std::size_t key_count(const Table& table) {
  const auto distinct = [&](std::size_t count) {
    std::set<std::vector<std::string>> keys;
    for (const auto& row : table.rows) keys.emplace(row.data(), row.data() + count);
    return keys.size() == table.rows.size();
  };
  std::size_t count = 1;
  while (count < std::min(kMostKeys, table.columns.size()) && holds_text(table.columns[count]) && !distinct(count))
    ++count;
  return count;
}

Extent extent_of(const Table& table, std::size_t index) {
  const Column& column = table.columns[index];
  std::size_t cells = 0;
  for (const auto& row : table.rows) cells = std::max(cells, width_of(row[index]));
  const std::size_t title = width_of(column.title);
  const std::size_t least =
      std::max(std::min(cells, holds_text(column) ? kTextWidth : kFigureWidth), std::min(title, kTitleWidth));
  return {index, least, std::max(cells, title), column.title == "95% interval"};
}

std::size_t width_at(const Extent& extent, std::size_t cap) { return std::clamp(cap, extent.least, extent.whole); }

std::size_t width_at(std::span<const Extent> extents, std::size_t cap) {
  std::size_t width = 0;
  for (const Extent& extent : extents) width += width_at(extent, cap) + kColumnGap;
  return width - std::min(width, kColumnGap);
}

// A panel ends once it would pass `limit`.
std::vector<Extents> packed(const Extents& keys, std::span<const Extent> others, std::size_t limit) {
  std::vector<Extents> panels{keys};
  for (std::size_t i = 0; i < others.size(); ++i) {
    const bool pair = i + 1 < others.size() && others[i + 1].joined;
    const std::size_t needed = width_at(panels.back(), 0) + kColumnGap + width_at(others.subspan(i, pair ? 2 : 1), 0);
    if (panels.back().size() > keys.size() && needed > (others[i].joined ? kPageWidth : limit)) panels.push_back(keys);
    panels.back().push_back(others[i]);
  }
  return panels;
}

Panel widened(const Extents& extents) {
  std::size_t cap = kPageWidth;
  while (cap > 0 && width_at(extents, cap) > kPageWidth) --cap;
  return mapped(extents, [&](const Extent& extent) { return Panel::value_type{extent.index, width_at(extent, cap)}; });
}

}  // namespace

std::vector<Panel> panels_of(const Table& table) {
  if (table.columns.empty()) return {};
  Extents keys;
  Extents others;
  for (std::size_t i = 0, count = key_count(table); i < table.columns.size(); ++i) {
    Extent extent = extent_of(table, i);
    if (i < count) extent.least = std::min(extent.least, kKeysWidth / count);
    if (i < count || extent.whole > 0) (i < count ? keys : others).push_back(extent);
  }
  // As few panels as can be, and of like widths.
  const std::size_t fewest = packed(keys, others, kPageWidth).size();
  std::size_t limit = kPageWidth;
  while (fewest > 1 && limit > 0 && packed(keys, others, limit - 1).size() == fewest) --limit;
  return mapped(packed(keys, others, limit), widened);
}

}  // namespace nndyno
