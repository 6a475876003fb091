#include "nndyno/runtimes/onnxruntime/placement.h"

#include "nndyno/core/text.h"
#include "nndyno/runtimes/onnxruntime/providers.h"

namespace nndyno::runtimes::ort {

std::vector<PlacedOperator> recorded_placement(const Api& api, const OrtSession* session) {
  std::vector<PlacedOperator> placed;
  const OrtEpAssignedSubgraph* const* parts = nullptr;
  const auto part_count = api.get<std::size_t>(api->Session_GetEpGraphAssignmentInfo, session, &parts);
  for (const OrtEpAssignedSubgraph* part : std::span(parts, part_count)) {
    const std::string provider = short_name(api.get<const char*>(api->EpAssignedSubgraph_GetEpName, part));
    const OrtEpAssignedNode* const* nodes = nullptr;
    const auto node_count = api.get<std::size_t>(api->EpAssignedSubgraph_GetNodes, part, &nodes);
    for (const OrtEpAssignedNode* node : std::span(nodes, node_count)) {
      placed.push_back({api.get<const char*>(api->EpAssignedNode_GetOperatorType, node), provider});
    }
  }
  return placed;
}

// The log has "All nodes placed on [X]. Number of nodes: 3", or "Node(s) placed on [X]..." and "  Type (name)" for
// each.
std::vector<PlacedOperator> logged_placement(const std::vector<std::string>& log) {
  constexpr std::string_view kMarker = " placed on [";
  std::vector<PlacedOperator> placed;
  for (auto line = log.begin(); line != log.end(); ++line) {
    const auto marker = line->find(kMarker);
    if (marker == std::string::npos) continue;
    const std::string provider = short_name(line->substr(marker + kMarker.size()));
    const bool listed = line->find("All nodes") == std::string::npos;
    for (auto count = parse_integer(trim(line->substr(line->rfind(':') + 1))).value_or(0); count > 0; --count) {
      const std::string_view node = listed && line + 1 != log.end() ? trim(*++line) : "";
      placed.push_back({std::string(node.substr(0, node.find(' '))), provider});
    }
  }
  return placed;
}

}  // namespace nndyno::runtimes::ort
