#include "nndyno/samples/text/text_table.h"

#include <fmt/format.h>

#include <deque>
#include <fstream>
#include <mutex>

#include "nndyno/core/wording.h"
#include "nndyno/samples/text/delimited.h"
#include "nndyno/samples/text/row_format.h"
#include "nndyno/store/text_file.h"
#include "nndyno/store/utf8.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostTableGib = 2;  // so that a place in it fits 32 bits, even after UTF-16
constexpr std::size_t kMostRowBytes = 16 << 20;

class IndexedTable final : public TextTable {
 public:
  IndexedTable(const Path& file, const TextColumns& columns)
      : file_(file), whole_(std::in_place, file, kMostTableGib), stream_(file, std::ios::binary) {
    const std::string_view text = whole_->text();
    const bool utf16 = whole_->converted();
    try {
      format_ = tables::row_format(file, text.substr(0, kMostRowBytes), columns);
      find_rows(*whole_);
      require(!rows_.empty(), "it has no rows");
    } catch (const Error& error) {
      throw bad_input(fmt::format("{}: {}", file.string(), error.what()));
    }
    if (utf16) return;
    mark_size_ = std::filesystem::file_size(file) - text.size();
    whole_.reset();
  }

  std::size_t size() const override { return rows_.size(); }
  std::size_t line_of(std::size_t row) const override { return rows_.at(row).line; }

  TextRow read(std::size_t row) const override {
    try {
      require(rows_.at(row).size <= kMostRowBytes, "the row is longer than 16 MiB");
      const std::string text = bytes_of(rows_[row]);
      require(is_utf8(text), "it is not UTF-8; save the file as UTF-8");
      return format_->parse(text);
    } catch (const Error& error) {
      throw bad_input(fmt::format("{}, line {}: {}", file_.string(), line_of(row), error.what()));
    }
  }

  bool has_labels() const override { return format_->has_labels(); }
  std::string columns_text() const override { return format_->description(); }

 private:
  struct Place {
    std::uint32_t begin, size, line;
  };

  void find_rows(const TextFile& file) {
    const std::string_view text = file.text();
    constexpr std::size_t kBlock = 1 << 18;  // a multiple of any page's size
    std::size_t released = 0;
    std::size_t line = 1 + tables::count_line_ends(text.substr(0, format_->body()));
    for (std::size_t at = format_->body(); at < text.size();) {
      const bool empty = text[at] == '\n' || text[at] == '\r';
      const auto [size, is_sample] = empty ? tables::RowFormat::Extent() : format_->extent(text.substr(at));
      if (is_sample) rows_.push_back({std::uint32_t(at), std::uint32_t(size), std::uint32_t(line)});
      require(rows_.size() <= 20'000'000, "it has more than 20,000,000 rows");
      line += tables::count_line_ends(text.substr(at, size)) + 1;
      at += size + (text.substr(at + size).starts_with("\r\n") ? 2 : 1);
      for (; released + kBlock < at; released += kBlock) file.bytes().release_pages(released, kBlock);
    }
  }

  std::string bytes_of(Place place) const {
    if (whole_) return std::string(whole_->text().substr(place.begin, place.size));
    std::string bytes(place.size, '\0');
    const std::scoped_lock lock(reading_);
    stream_.clear();
    stream_.seekg(mark_size_ + place.begin).read(bytes.data(), place.size);
    require(!stream_.fail(), "the file has changed since it was opened");
    return bytes;
  }

  Path file_;
  std::optional<TextFile> whole_;  // kept only for UTF-16, which it has converted
  mutable std::ifstream stream_;
  mutable std::mutex reading_;
  std::size_t mark_size_ = 0;  // of the byte order
  std::unique_ptr<tables::RowFormat> format_;
  std::deque<Place> rows_;
};

}  // namespace

std::unique_ptr<TextTable> open_text_table(const Path& file, const TextColumns& columns) {
  return std::make_unique<IndexedTable>(file, columns);
}

bool looks_like_text(const Path& file) {
  static const std::vector<std::string> kExtensions = split(".txt .csv .tsv .jsonl .ndjson", ' ');
  return std::ranges::count(kExtensions, lowercase(file.extension().string())) > 0;
}

}  // namespace nndyno
