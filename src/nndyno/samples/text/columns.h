// Which columns of a table hold the text and the label.
#pragma once

#include "nndyno/samples/text/text_table.h"

namespace nndyno::tables {

// Letter case, spaces, hyphens and underscores do not count.
bool same_name(std::string_view a, std::string_view b);
bool is_usual_text_name(std::string_view name);
bool is_usual_name(std::string_view name);

struct ChosenColumns {
  std::vector<std::string> names;  // of all columns; empty without a header
  std::size_t count = 0;
  std::vector<std::size_t> texts;
  std::optional<std::size_t> label;

  // "'sentence'", or "2"
  std::string name(std::size_t column) const;
  std::string description() const;
};

// `rows` are the first few, each with a cell for every column.
ChosenColumns choose_columns(std::vector<std::string> names, const std::vector<std::vector<std::string>>& rows,
                             const TextColumns& asked);

}  // namespace nndyno::tables
