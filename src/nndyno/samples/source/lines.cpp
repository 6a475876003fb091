// Samples that are the lines or rows of text files.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/samples/source/column.h"

namespace nndyno {
namespace {

bool holds_text_samples(const Path& file) {
  const std::string stem = lowercase(file.stem().string());
  const auto named = [&](const char* start) { return stem.starts_with(start); };
  return looks_like_text(file) &&
         std::ranges::none_of(std::array{"readme", "licen", "labels", "vocab", "merges"}, named);
}

class TextColumn final : public SampleColumn {
 public:
  TextColumn(const InputFile& file, TextColumns columns) : input_(file.name), columns_(std::move(columns)) {
    kind = SampleKind::text;
    if (std::error_code absent; std::filesystem::is_directory(file.path, absent)) {
      folder_ = file.path;
      passed_over = list_files(folder_, holds_text_samples);
      files_ = std::exchange(passed_over.images, {});
      if (files_.empty()) throw bad_input(file.path + " holds no text but notes");
    } else {
      files_ = {file.path};
    }
    for (const std::string& name : files_) add(name);
  }

  std::size_t size() const override { return ends_.back(); }

  std::string name(std::size_t index) const override {
    const auto [file, row] = place_of(index);
    const auto table = broken_.contains(file) ? nullptr : table_of(file);
    if (!table || (table->size() == 1 && !folder_.empty())) return files_[file];
    return fmt::format("{}line {}", folder_.empty() ? "" : files_[file] + ", ", table->line_of(row));
  }

  RawSample read(std::size_t index) const override {
    const auto [file, row] = place_of(index);
    const auto table = table_of(file);
    RawSample sample;
    sample.push_back(
        {input_, fmt::format("{}, line {}", (folder_ / files_[file]).string(), table->line_of(row)), table->read(row)});
    return sample;
  }

  SampleKey key(std::size_t index) const override {
    SampleKey key;
    for (const std::string& text : row_or_none(index).texts) key.add(key_of_bytes(std::as_bytes(std::span(text))));
    return key;
  }

  bool has_labels() const override { return label_column_ || (!folder_.empty() && in_class_folders(files_)); }
  bool labels_are_folders() const override { return !label_column_; }

  std::optional<std::string> label(std::size_t index) const override {
    return label_column_ ? row_or_none(index).label : class_folder(files_[place_of(index).first]);
  }

 private:
  void add(const std::string& name) {
    constexpr std::size_t kMostOpen = 64;
    std::size_t rows = 1;
    try {
      const std::shared_ptr<TextTable> table = open_text_table(folder_ / name, columns_);
      rows = table->size();
      label_column_ |= table->has_labels();
      if (note.empty()) note = table->columns_text();
      if ((rows > 1 || files_.size() == 1) && open_.size() < kMostOpen) open_[ends_.size()] = table;
    } catch (const Error&) {
      if (files_.size() == 1) throw;
      broken_.insert(ends_.size());  // one sample, which gives the cause when it is read
    }
    ends_.push_back((ends_.empty() ? 0 : ends_.back()) + rows);
  }

  std::pair<std::size_t, std::size_t> place_of(std::size_t index) const {
    const std::size_t file = std::ranges::upper_bound(ends_, index) - ends_.begin();
    return {file, index - (file == 0 ? 0 : ends_[file - 1])};
  }

  std::shared_ptr<TextTable> table_of(std::size_t file) const {
    return open_.contains(file) ? open_.at(file) : open_text_table(folder_ / files_[file], columns_);
  }

  TextRow row_or_none(std::size_t index) const try {
    const auto [file, row] = place_of(index);
    return table_of(file)->read(row);
  } catch (const Error&) {
    return {};
  }

  std::string input_;
  TextColumns columns_;
  Path folder_;
  std::vector<std::string> files_;
  std::vector<std::size_t> ends_;  // how many rows there are up to each file's end
  std::map<std::size_t, std::shared_ptr<TextTable>> open_;
  std::set<std::size_t> broken_;
  bool label_column_ = false;
};

}  // namespace

ColumnPtr text_column(const InputFile& file, const TextColumns& columns) {
  return std::make_unique<TextColumn>(file, columns);
}

}  // namespace nndyno
