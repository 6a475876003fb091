// Text as editors and spreadsheets save it.
#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// By its byte order mark.
bool is_utf16(std::string_view content);

// A file's text in UTF-8, without its byte order mark. UTF-16 is converted.
class TextFile {
 public:
  explicit TextFile(const Path& path, std::size_t most_gib = 1);
  TextFile(const TextFile&) = delete;

  std::string_view text() const { return text_; }
  const FileBytes& bytes() const { return file_; }
  bool converted() const { return converted_.has_value(); }

 private:
  FileBytes file_;
  std::optional<std::string> converted_;
  std::string_view text_;
};

// A clone made without Git LFS has a few lines of text in place of each large file.
bool is_lfs_pointer(std::string_view content);
void refuse_lfs_pointer(const Path& path, std::string_view content);

struct TextLine {
  std::size_t number = 0;  // from 1
  std::string text;
};

inline constexpr std::string_view kSeparators = "\t;,| ";

// The trimmed lines that are not blank.
std::vector<TextLine> read_lines(const Path& path, std::size_t most = 20'000'000);

// As a spreadsheet saves one: separators and quotes alone.
bool is_empty_row(const TextLine& line);

// Without the separators and quotes around it.
std::string_view bare(std::string_view field);

}  // namespace nndyno
