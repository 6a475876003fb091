// What one --input holds.
#pragma once

#include <memory>
#include <variant>

#include "nndyno/result/quality.h"
#include "nndyno/samples/audio/audio.h"
#include "nndyno/samples/image/partial.h"
#include "nndyno/samples/image_folder.h"
#include "nndyno/samples/options.h"
#include "nndyno/samples/order.h"
#include "nndyno/samples/text/text_table.h"

namespace nndyno {

struct RawFile {};    // bytes with no type or shape, in the file that is the part's source
struct AudioFile {};  // likewise; it is read as far as a model has a use for it

// A sample's data for one input, before it is made to fit a model.
struct SamplePart {
  std::string input;   // its name or position; empty for the next that is free
  std::string source;  // names it in errors
  std::variant<RawFile, Tensor, Image, TextRow, AudioFile, Audio> value;
};

using RawSample = std::vector<SamplePart>;

class SampleColumn {
 public:
  virtual ~SampleColumn() = default;

  virtual std::size_t size() const = 0;
  // A file's path from the folder on, or a line or a row.
  virtual std::string name(std::size_t index) const = 0;
  // Called from several threads. Throws for a broken sample.
  virtual RawSample read(std::size_t index) const = 0;
  // The same, where only a part of an image will be used.
  virtual RawSample read_part(std::size_t index, const WantedRegion& /*wanted*/) const { return read(index); }
  virtual SampleKey key(std::size_t index) const = 0;
  // By what it holds, and so the same however it was listed.
  virtual SampleKey identity(std::size_t index) const { return key(index); }
  // The same from every byte, which takes longer.
  virtual SampleKey contents(std::size_t index) const { return identity(index); }
  virtual SampleKey checksum(std::size_t index) const { return key(index); }

  // Whether the samples bring their classes, in a column or by their folders.
  virtual bool has_labels() const { return false; }
  virtual bool labels_are_folders() const { return from_files; }
  virtual std::optional<std::string> label(std::size_t /*index*/) const { return std::nullopt; }

  SampleKind kind = SampleKind::arrays;
  bool from_files = false;  // each sample is a file
  bool listed = false;      // a truth has chosen them
  Path folder;              // from which their names go on
  bool one_shape = false;   // known without reading them
  std::string note;         // on how it is read
  ImageFolder passed_over;
};

struct ListedImages {
  Path folder;
  std::vector<std::string> names;
};

using ColumnPtr = std::unique_ptr<SampleColumn>;

// files.cpp

// By a file's extension, or by that of most of a folder's files.
SampleKind kind_of_samples(const InputFile& file);
ColumnPtr file_column(const InputFile& file, SampleKind kind);
// Images that a truth has chosen, by their paths from a folder on. Their order goes by their names alone.
ColumnPtr listed_column(const InputFile& file, const ListedImages& images);
// The first folder of a name, if it has one.
std::optional<std::string> class_folder(const std::string& name);
// Whether each is in a folder, and there are several.
bool in_class_folders(const std::vector<std::string>& names);

// The parts for the arrays of an .npz.
std::vector<std::pair<std::string, Tensor>> named_arrays(const InputFile& file);

// lines.cpp

ColumnPtr text_column(const InputFile& file, const TextColumns& columns);

// rows.cpp

// One row of an array of labels, as text.
std::string label_in(const Tensor& row, const std::string& source);

// Given an array's input and its shape, whether its first axis counts samples. Absent if there is no such input.
using CountsSamples = std::function<std::optional<bool>(const std::string& input, const Shape& shape)>;

// Null unless the file is an .npy or .npz in which that is so.
ColumnPtr row_column(const InputFile& file, const CountsSamples& counts_samples);

}  // namespace nndyno
