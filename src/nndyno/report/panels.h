// Fits a table to the terminal without losing a cell.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

inline constexpr std::size_t kColumnGap = 2;

struct PanelColumn {
  std::size_t index = 0;  // in the table
  std::size_t width = 0;  // at which its text wraps
};

using Panel = std::vector<PanelColumn>;

// Long text is narrowed first. If that is not enough, the columns go into several panels, one below the other, and each
// begins with those that tell the rows apart. Every row must be whole.
std::vector<Panel> panels_of(const Table& table);

}  // namespace nndyno
