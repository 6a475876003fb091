// The samples that the --input flags hold. They are read when they are asked for.
#pragma once

#include "nndyno/result/document.h"
#include "nndyno/samples/source/column.h"

namespace nndyno {

struct SourceOptions {
  // An array's first axis counts samples even where the model would take it as a batch.
  bool one_at_a_time = false;
  std::optional<std::string> label_column;
  std::optional<ListedImages> listed;  // in place of all that the folder of only images holds
};

class SampleSource {
 public:
  // A model's inputs tell a stack of samples from a batch, and text from raw bytes. Several flags go in step, and one
  // with a single sample gives that to all.
  SampleSource(const InputOptions& options, const std::vector<TensorInfo>& declared, const SourceOptions& how = {});

  // 1 with no file.
  std::size_t size() const { return columns_.empty() ? 1 : lead().size(); }
  SampleKind kind() const { return columns_.empty() ? SampleKind::generated : lead().kind; }
  bool has(SampleKind kind) const;
  bool one_shape(bool but_images = false) const;
  std::int64_t image_count() const;  // in each sample

  // The one that has the most samples, and so names and labels them.
  const SampleColumn& lead() const { return *columns_[lead_]; }

  // Called from several threads. Throws for a broken sample.
  RawSample read(std::size_t index, const WantedRegion& wanted = {}) const;
  std::uint32_t checksum(std::size_t index) const;
  SampleKey key(std::size_t index) const;       // which decides its place in the order
  SampleKey contents(std::size_t index) const;  // of all its parts
  SampleKey identity(std::size_t index) const { return lead().identity(index); }
  std::vector<std::uint32_t> order(std::uint64_t seed) const;

  // What its folders hold besides samples, and those that cannot be read.
  ImageFolder passed_over() const;

 private:
  std::vector<ColumnPtr> columns_;
  std::size_t lead_ = 0;
};

}  // namespace nndyno
