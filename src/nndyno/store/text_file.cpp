#include "nndyno/store/text_file.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/os/encodings.h"

namespace nndyno {

bool is_utf16(std::string_view content) { return content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF"); }

bool is_lfs_pointer(std::string_view content) { return content.starts_with("version https://git-lfs"); }

void refuse_lfs_pointer(const Path& path, std::string_view content) {
  if (is_lfs_pointer(content)) throw bad_input(path.string() + ": is a Git LFS pointer; run `git lfs pull`");
}

TextFile::TextFile(const Path& path, std::size_t most_gib) : file_(path), text_(file_.text()) {
  if (text_.size() > most_gib << 30) throw bad_input(fmt::format("{} is larger than {} GiB", path.string(), most_gib));
  refuse_lfs_pointer(path, text_);
  if (is_utf16(text_)) {
    converted_ = to_utf8(text_.substr(0, text_.size() / 2 * 2), "UTF-16");
    if (!converted_) throw bad_input(path.string() + " is damaged UTF-16; save it as UTF-8");
    text_ = *converted_;
  }
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  if (text_.substr(0, 4096).find('\0') != std::string_view::npos) {
    throw bad_input(path.string() + " is not text in UTF-8; save it as UTF-8");
  }
}

std::vector<TextLine> read_lines(const Path& path, std::size_t most) {
  const TextFile file(path);
  std::string_view text = file.text();
  if (std::cmp_greater(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')), most)) {
    throw bad_input(fmt::format("{} has more than {} lines", path.string(), most));
  }
  std::vector<TextLine> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (!trim(line).empty()) lines.push_back({number, std::string(trim(line))});
    text.remove_prefix(line.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

bool is_empty_row(const TextLine& line) { return line.text.find_first_not_of("\t;,| \"") == std::string::npos; }

std::string_view bare(std::string_view field) {
  const std::size_t first = field.find_first_not_of(kSeparators);
  if (first == std::string_view::npos) return {};
  field = field.substr(first, field.find_last_not_of(kSeparators) - first + 1);
  const bool quoted = field.starts_with('"') && field.find('"', 1) == field.size() - 1;
  return quoted ? trim(field.substr(1, field.size() - 2)) : field;
}

}  // namespace nndyno
