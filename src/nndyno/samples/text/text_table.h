// A file of text samples: one a line, or one for each row of CSV, TSV or JSON Lines.
#pragma once

#include <memory>

#include "nndyno/os/file.h"

namespace nndyno {

struct TextRow {
  std::vector<std::string> texts;    // one, or a pair
  std::optional<std::string> label;  // absent where the row leaves it empty
};

// By name, or by number from 1. Those that are not given are found by their usual names.
struct TextColumns {
  std::vector<std::string> texts;
  std::optional<std::string> label;
};

// Holds only where each row begins, and reads a row when it is asked for.
class TextTable {
 public:
  virtual ~TextTable() = default;

  virtual std::size_t size() const = 0;
  virtual std::size_t line_of(std::size_t row) const = 0;  // from 1
  // Called from several threads. Throws for a broken row, with the file and the line.
  virtual TextRow read(std::size_t row) const = 0;

  virtual bool has_labels() const = 0;
  // "text from column 'sentence'", and the like; empty for plain lines.
  virtual std::string columns_text() const = 0;
};

// Throws if it has no row, or if it is unclear which column is the text.
std::unique_ptr<TextTable> open_text_table(const Path& file, const TextColumns& columns = {});

// Whether the file's extension is that of one.
bool looks_like_text(const Path& file);

}  // namespace nndyno
