// Samples that are the rows of arrays.
#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/samples/labels.h"
#include "nndyno/samples/npy.h"
#include "nndyno/samples/series.h"
#include "nndyno/samples/source/column.h"

namespace nndyno {
namespace {

class RowColumn final : public SampleColumn {
 public:
  explicit RowColumn(std::string file) : file_(std::move(file)) { one_shape = true; }

  void add_rows(const std::string& input, ArrayRows rows) {
    check_count(rows.info);
    arrays_.emplace_back(input, std::move(rows));
  }

  void add_labels(ArrayRows rows) {
    check_count(rows.info);
    labels_ = std::move(rows);
  }

  void add_constant(const std::string& input, Tensor array) { constants_.push_back({input, file_, std::move(array)}); }

  std::size_t size() const override { return size_.value_or(0); }
  std::string name(std::size_t index) const override { return fmt::format("row {}", index); }

  RawSample read(std::size_t index) const override {
    RawSample sample = constants_;
    for (const auto& [input, rows] : arrays_) sample.push_back({input, file_ + ", " + name(index), rows.row(index)});
    return sample;
  }

  SampleKey key(std::size_t index) const override {
    SampleKey key;
    for (const auto& [input, rows] : arrays_) key.add(key_of_bytes(rows.row(index).data));
    return key;
  }

  bool has_labels() const override { return labels_.has_value(); }
  std::optional<std::string> label(std::size_t index) const override { return label_in(labels_->row(index), file_); }

 private:
  void check_count(const TensorInfo& info) {
    const auto count = static_cast<std::size_t>(info.shape.front());
    if (size_ && size_ != count)
      throw bad_input(fmt::format("{}: '{}' has {} rows, and another array has {}", file_, info.name, count, *size_));
    if (count == 0) throw bad_input(file_ + " has no rows");
    size_ = count;
  }

  std::string file_;
  std::optional<std::size_t> size_;
  std::vector<std::pair<std::string, ArrayRows>> arrays_;
  RawSample constants_;
  std::optional<ArrayRows> labels_;
};

class SeriesColumn final : public SampleColumn {
 public:
  explicit SeriesColumn(const Path& file) : series_(file) {}

  std::size_t size() const override { return series_.size(); }
  std::string name(std::size_t index) const override { return series_.name(index); }
  SampleKey key(std::size_t index) const override { return key_of_bytes(series_.bytes_of(index)); }

  RawSample read(std::size_t index) const override {
    RawSample sample;
    for (Tensor& array : series_.read(index)) sample.push_back({array.info.name, name(index), std::move(array)});
    return sample;
  }

 private:
  SampleSeries series_;
};

}  // namespace

std::string label_in(const Tensor& row, const std::string& source) {
  if (element_count(row.info.shape) != 1)
    throw bad_input(fmt::format("{}: each label must be one number or name, not {}", source, type_text(row.info)));
  return row.info.dtype == DType::string ? unpack_strings(row.data).front()
                                         : fmt::format("{}", real_values(row).front());
}

ColumnPtr row_column(const InputFile& file, const CountsSamples& counts_samples) {
  if (is_series(file.path)) {
    require(file.name.empty(), file.path + " names its own inputs, so give it with no NAME=");
    return std::make_unique<SeriesColumn>(file.path);
  }
  const std::string extension = lowercase(Path(file.path).extension().string());
  auto column = std::make_unique<RowColumn>(file.path);
  if (extension == ".npy") {
    ArrayRows rows = npy_rows(file.path);
    if (counts_samples(file.name, rows.info.shape) != true) return nullptr;
    column->add_rows(file.name, std::move(rows));
    return column;
  }
  if (extension != ".npz") return nullptr;
  auto arrays = named_arrays(file);
  const auto counts = [&](const auto& named) { return counts_samples(named.first, named.second.info.shape); };
  if (std::ranges::none_of(arrays, [&](const auto& named) { return counts(named).value_or(false); })) return nullptr;
  for (auto& named : arrays) {
    auto& [input, array] = named;
    if (counts(named) == true) {
      column->add_rows(input, rows_of(std::move(array)));
    } else if (!counts(named) && (input == "y" || is_label_heading(input)) && !array.info.shape.empty()) {
      column->add_labels(rows_of(std::move(array)));
    } else {
      column->add_constant(input, std::move(array));
    }
  }
  return column;
}

}  // namespace nndyno
