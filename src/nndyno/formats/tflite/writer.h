#pragma once

#include "nndyno/formats/graph.h"
#include "nndyno/formats/tflite/file.h"

namespace nndyno::tflite {

// One of a file's subgraphs. A value's id is its tensor's index.
struct Source {
  const File& file;
  const Signature* signature;  // or null
  std::uint32_t subgraph;
  const Graph& graph;
};

void write_cut(const Source& source, const Cut& cut, std::ostream& out);

}  // namespace nndyno::tflite
