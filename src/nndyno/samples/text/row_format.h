// How a file of text samples is cut into rows, and what a row holds. Errors name neither the file nor the line.
#pragma once

#include "nndyno/samples/text/text_table.h"

namespace nndyno::tables {

class RowFormat {
 public:
  struct Extent {
    std::size_t size = 0;  // in bytes, without its line end
    bool is_sample = false;
  };

  virtual ~RowFormat() = default;

  // Where the samples begin.
  virtual std::size_t body() const { return 0; }
  // Of the row that begins the text. This one is a line.
  virtual Extent extent(std::string_view text) const;
  virtual TextRow parse(std::string_view row) const { return {{std::string(row)}}; }

  virtual bool has_labels() const { return false; }
  virtual std::string description() const { return ""; }
};

// By the file's extension and the top of its text.
std::unique_ptr<RowFormat> row_format(const Path& file, std::string_view top, const TextColumns& asked);

}  // namespace nndyno::tables
