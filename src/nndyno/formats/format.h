// The model formats. Each registers itself, from its own folder.
#pragma once

#include <memory>

#include "nndyno/core/records.h"
#include "nndyno/core/registry.h"
#include "nndyno/formats/graph.h"
#include "nndyno/formats/metadata.h"

namespace nndyno {

class Mixer;
struct CountedLayer;

// What a model may keep from one run to the next.
enum class State { none, quick_to_reset, slow_to_reset };

struct Format {
  ModelFormat id = ModelFormat::opaque;
  std::string title;
  std::string extension;          // with its dot; empty if it has none of its own
  bool shares_extension = false;  // with other programs' files, so that only the content tells

  std::string_view magic;                        // the identifier of a FlatBuffer, or else
  bool (*recognises)(ByteView bytes) = nullptr;  // a test of its content, which must hold of a file that is cut short
  ModelSummary (*summarize)(const Path& path) = nullptr;
  Metadata (*metadata)(const Path& path) = nullptr;  // null if it holds none

  // How `dump` and `diff` reach the layers: by editing the graph, or through the runtime. With neither, this says why
  // not.
  std::unique_ptr<GraphFile> (*open_graph)(const Path& path, const std::string& signature) = nullptr;
  bool runtime_shows_layers = false;  // whose names then mean nothing in another file
  std::string no_layers;

  // Null unless the layers of a float model can be put into its quantised copy.
  std::unique_ptr<Mixer> (*open_mixer)(const Path& reference, const Path& quantized) = nullptr;

  // The layers that a run on these inputs goes through. An input may lack its data. Null if the format has no counts.
  std::vector<CountedLayer> (*count_work)(const Path& path, const std::string& signature,
                                          const std::vector<Tensor>& inputs) = nullptr;

  bool standalone_cuts = false;  // a part of a graph can be written as one file
  bool channels_last = false;
  bool signature_reorders = false;  // a signature lists the tensors in another order than the graph
  std::string entry_point = "signature";
  State state = State::quick_to_reset;
  std::string no_delegate;  // the warning for a model that no accelerator takes, if the file decides that
};

// In the order of ModelFormat.
const std::vector<Format>& all_formats();
const Format& format_of(ModelFormat id);

// By its extension, and by its content too where other programs use that.
bool has_model_extension(const Path& file);
bool looks_like_model(const Path& file);

// The name by which an adapter claims this file or folder: its extension, in lower case.
std::string opaque_format_name(const Path& path);

// For the formats' own code.

// Added to the name of what a node computes, where the plain name went to a new input.
inline constexpr const char* kComputedSuffix = "__computed";

Error damaged_model(const Path& path, std::string_view kind);

// Throws unless the file `name` lies beside the model and has at least `size` bytes.
void check_weight_file(const Path& model, const Path& name, std::uint64_t size);

// Adds a constant's elements to the summary, whatever its shape claims.
void count_weights(ModelSummary& summary, const std::string& type, const Shape& shape);

}  // namespace nndyno
