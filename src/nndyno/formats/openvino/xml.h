#pragma once

#include <pugixml.hpp>

#include "nndyno/formats/format.h"
#include "nndyno/os/file.h"

namespace nndyno::openvino {

// Throws unless the file is a whole model.
pugi::xml_document load(const Path& path);

inline std::string attribute(pugi::xml_node node, const char* name) { return node.attribute(name).value(); }

// Of a layer's output port. One without a name takes `fallback_name`.
TensorInfo info_of(pugi::xml_node port, const std::string& fallback_name);

}  // namespace nndyno::openvino

namespace nndyno {

std::unique_ptr<GraphFile> open_openvino_graph(const Path& path, const std::string& signature);

}  // namespace nndyno
