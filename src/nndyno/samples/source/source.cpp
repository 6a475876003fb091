#include "nndyno/samples/source/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/prepare/roles.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

// Where the file with no name goes that has `earlier` such files before it.
std::optional<std::size_t> unnamed_place(const InputOptions& options, const std::vector<TensorInfo>& declared,
                                         std::size_t earlier) {
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const auto names_it = [&](const InputFile& file) {
      return !file.name.empty() && input_named(file.name, declared) == i;
    };
    if (std::ranges::none_of(options.files, names_it) && earlier-- == 0) return i;
  }
  return std::nullopt;
}

// Raw bytes may lie in a file of any name.
bool is_read_as_text(const InputFile& file, const InputOptions& options, const std::vector<TensorInfo>& declared) {
  if (std::error_code absent; std::filesystem::is_directory(file.path, absent) || options.text != TextOptions())
    return true;
  const auto at = file.name.empty() ? std::nullopt : input_named(file.name, declared);
  if (!declared.empty() && !(at ? takes_text(declared[*at]) : std::ranges::any_of(declared, takes_text))) return false;
  const FileBytes bytes(file.path);
  const std::string_view start = bytes.text().substr(0, 4096);
  return is_utf16(start) || start.find('\0') == std::string_view::npos;
}

class Stacks {
 public:
  Stacks(const InputOptions& options, const std::vector<TensorInfo>& declared, bool one_at_a_time)
      : options_(options), declared_(declared), one_at_a_time_(one_at_a_time) {}

  bool counts_samples(std::size_t place, const Shape& array) const {
    const TensorInfo& input = declared_[place];
    if (input.unknown_rank || array.empty()) return false;
    if (array.size() != input.shape.size()) return array.size() == input.shape.size() + 1;
    if (input.shape[0] == 1) return array[0] > 1;
    if (input.shape[0] != kDynamic && !input.bounded) return false;
    const auto batched = [](const TensorInfo& any) {
      return any.shape.size() > 1 && (any.shape[0] == kDynamic || any.bounded);
    };
    if (std::ranges::none_of(declared_, batched)) return false;
    const auto asked = asked_rows(place);
    return array[0] > asked.value_or(one_at_a_time_ ? 1 : array[0]);
  }

 private:
  std::optional<std::int64_t> asked_rows(std::size_t place) const {
    for (const auto& [name, shape] : options_.shapes) {
      if (input_named(name, declared_) == place && !shape.empty()) return shape[0];
    }
    const std::vector<std::string>& names = declared_[place].dim_names;
    return !names.empty() && options_.dims.contains(names[0]) ? std::optional(options_.dims.at(names[0]))
                                                              : std::nullopt;
  }

  const InputOptions& options_;
  const std::vector<TensorInfo>& declared_;
  bool one_at_a_time_;
};

SampleKey key_over(std::span<const ColumnPtr> columns, std::size_t index,
                   SampleKey (SampleColumn::*of)(std::size_t) const) {
  SampleKey key;
  for (const ColumnPtr& column : columns) key.add((*column.*of)(column->size() == 1 ? 0 : index));
  return key;
}

}  // namespace

SampleSource::SampleSource(const InputOptions& options, const std::vector<TensorInfo>& declared,
                           const SourceOptions& how) {
  const Stacks stacks(options, declared, how.one_at_a_time);
  for (std::size_t unnamed = 0; const InputFile& file : options.files) try {
      const auto counts_samples = [&](const std::string& input, const Shape& shape) -> std::optional<bool> {
        const auto at = input.empty() ? unnamed_place(options, declared, unnamed) : input_named(input, declared);
        return at ? std::optional(stacks.counts_samples(*at, shape)) : std::nullopt;
      };
      SampleKind kind = kind_of_samples(file);
      if (kind == SampleKind::text && !is_read_as_text(file, options, declared)) kind = SampleKind::arrays;
      std::error_code absent;
      ColumnPtr column = file.only_images && how.listed ? listed_column(file, *how.listed)
                         : kind == SampleKind::text     ? text_column(file, {options.text.columns, how.label_column})
                         : std::filesystem::is_directory(file.path, absent) ? nullptr
                                                                            : row_column(file, counts_samples);
      columns_.push_back(column ? std::move(column) : file_column(file, kind));
      if (file.name.empty()) ++unnamed;
    } catch (const std::bad_alloc&) {
      throw out_of_memory(file.path);
    }
  const auto rank = [](const ColumnPtr& column) {
    return std::pair(column->size(), column->kind != SampleKind::arrays);
  };
  lead_ = std::ranges::max_element(columns_, {}, rank) - columns_.begin();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i]->size() == 1 || columns_[i]->size() == size()) continue;
    throw bad_input(
        fmt::format("{} has {} samples, and {} has {}; several --input go in step, so each needs as many, or one",
                    options.files[lead_].path, size(), options.files[i].path, columns_[i]->size()));
  }
}

bool SampleSource::has(SampleKind kind) const {
  return std::ranges::any_of(columns_, [&](const ColumnPtr& column) { return column->kind == kind; });
}

bool SampleSource::one_shape(bool but_images) const {
  return std::ranges::all_of(columns_, [&](const ColumnPtr& column) {
    return column->one_shape || column->size() == 1 || (but_images && column->kind == SampleKind::images);
  });
}

std::int64_t SampleSource::image_count() const {
  return std::ranges::count(columns_, SampleKind::images, &SampleColumn::kind);
}

std::uint32_t SampleSource::checksum(std::size_t index) const {
  SampleKey sum;
  for (const ColumnPtr& column : columns_) {
    const SampleKey own = column->checksum(column->size() == 1 ? 0 : index);
    if (columns_.size() == 1 && column->listed) return own.hash;
    sum.add(own);
  }
  return sum.hash;
}

RawSample SampleSource::read(std::size_t index, const WantedRegion& wanted) const {
  RawSample sample;
  for (const ColumnPtr& column : columns_) {
    const std::size_t own = column->size() == 1 ? 0 : index;
    try {
      std::ranges::move(column->read_part(own, wanted), std::back_inserter(sample));
    } catch (const std::bad_alloc&) {
      throw out_of_memory(column->name(own));
    }
  }
  return sample;
}

SampleKey SampleSource::key(std::size_t index) const { return key_over(columns_, index, &SampleColumn::key); }

SampleKey SampleSource::contents(std::size_t index) const { return key_over(columns_, index, &SampleColumn::contents); }

std::vector<std::uint32_t> SampleSource::order(std::uint64_t seed) const {
  std::vector<SampleKey> keys(size());
  for (std::size_t i = 0; keys.size() > 1 && i < keys.size(); ++i) keys[i] = key(i);
  return shuffled_order(keys, seed);
}

ImageFolder SampleSource::passed_over() const {
  ImageFolder all;
  for (const ColumnPtr& column : columns_) {
    std::ranges::copy(column->passed_over.closed, std::back_inserter(all.closed));
    std::ranges::copy(column->passed_over.others, std::back_inserter(all.others));
  }
  return all;
}

}  // namespace nndyno
