#include "nndyno/runtimes/litert/copied_outputs.h"

#include <algorithm>
#include <map>

#include "nndyno/core/error.h"
#include "nndyno/runtimes/common/flat.h"
#include "nndyno/runtimes/common/tflite_format.h"

namespace nndyno::runtimes::litert {
namespace {

using flat::Table;
using Offset = flatbuffers::Offset<void>;
using Offsets = std::vector<Offset>;

// Builds a new root in front of the original bytes, and points into them for all that stays the same.
class Rewriter {
 public:
  explicit Rewriter(ByteView model) : original_(model), model_(flat::root(model.data())) {
    constexpr std::size_t kAlignment = 16;
    builder_.ForceDefaults(true);
    builder_.PreAlign(model.size(), kAlignment);
    builder_.PushBytes(reinterpret_cast<const std::uint8_t*>(model.data()), model.size());
    start_ = builder_.GetSize();
  }

  Bytes finish() {
    using namespace schema::model;
    Offsets codes = kept_each(model_, operator_codes);
    Offsets graphs;
    Offsets definitions;
    for (const Table* graph : flat::tables(model_, subgraphs)) graphs.push_back(subgraph(graph, codes.size()));
    for (const Table* definition : flat::tables(model_, signatures)) definitions.push_back(signature(definition));
    codes.push_back(table(
        {}, {{schema::operator_code::short_builtin, schema::kCast}, {schema::operator_code::builtin, schema::kCast}}));
    const Offset root = table({{operator_codes, list(codes)},
                               {subgraphs, list(graphs)},
                               {buffers, kept(model_, buffers)},
                               {metadata, kept(model_, metadata)},
                               {signatures, list(definitions)}},
                              {{version, flat::number<int>(model_, version)}});
    builder_.Finish(root, "TFL3");
    const auto bytes = std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));
    return {bytes.begin(), bytes.end()};
  }

 private:
  Offset subgraph(const Table* graph, std::size_t cast) {
    using namespace schema::subgraph;
    const auto described = flat::tables(graph, tensors);
    Offsets all_tensors = kept_each(graph, tensors);
    Offsets all_operators = kept_each(graph, operators);
    auto results = flat::items<int>(graph, outputs);
    const bool entry = is_entry(copies_.size());
    auto& copies = copies_.emplace_back();
    for (int& result : results) {
      if (!entry || !is_computed_number(described.at(result))) continue;
      const auto [copy, is_new] = copies.try_emplace(result, all_tensors.size());
      if (is_new) {
        all_tensors.push_back(kept(described[result]));
        all_operators.push_back(table(
            {{schema::op::inputs, list(std::vector{result})}, {schema::op::outputs, list(std::vector{copy->second})}},
            {{schema::op::code, static_cast<int>(cast)}}));
      }
      result = copy->second;
    }
    return table({{tensors, list(all_tensors)},
                  {inputs, kept(graph, inputs)},
                  {outputs, list(results)},
                  {operators, list(all_operators)},
                  {name, kept(graph, name)}});
  }

  Offset signature(const Table* definition) {
    using namespace schema::signature;
    namespace map = schema::tensor_map;
    const int graph = flat::number<int>(definition, schema::signature::subgraph);
    Offsets results;
    for (const Table* result : flat::tables(definition, outputs)) {
      const int index = flat::number<int>(result, map::tensor);
      const int copy = copies_.at(graph).try_emplace(index, index).first->second;
      results.push_back(table({{map::name, kept(result, map::name)}}, {{map::tensor, copy}}));
    }
    return table({{inputs, kept(definition, inputs)}, {outputs, list(results)}, {key, kept(definition, key)}},
                 {{schema::signature::subgraph, graph}});
  }

  // Unlike the body of a loop or a branch.
  bool is_entry(std::size_t graph) const {
    return graph == 0 || std::ranges::any_of(flat::tables(model_, schema::model::signatures), [&](const Table* each) {
             return flat::number<std::uint32_t>(each, schema::signature::subgraph) == graph;
           });
  }

  bool is_computed_number(const Table* tensor) const {
    const Table* buffer = buffers_.at(flat::number<std::uint32_t>(tensor, schema::tensor::buffer));
    const auto* data = buffer->GetPointer<const flatbuffers::Vector<std::uint8_t>*>(flat::slot(schema::buffer::data));
    return flatbuffers::VectorLength(data) == 0 &&
           flat::number<std::int8_t>(tensor, schema::tensor::type) != schema::kString;
  }

  // The builder counts offsets from the end.
  Offset kept(const void* place) const {
    if (place == nullptr) return {};
    return {static_cast<flatbuffers::uoffset_t>(start_ - (static_cast<const std::byte*>(place) - original_.data()))};
  }
  Offset kept(const Table* parent, int field) const { return kept(flat::table(parent, field)); }

  Offsets kept_each(const Table* parent, int field) const {
    Offsets offsets;
    for (const Table* each : flat::tables(parent, field)) offsets.push_back(kept(each));
    return offsets;
  }

  template <class T>
  Offset list(const std::vector<T>& items) {
    return builder_.CreateVector(items).Union();
  }

  // A narrower field reads the low bytes of its number.
  Offset table(const std::map<int, Offset>& references, const std::map<int, int>& numbers = {}) {
    const auto start = builder_.StartTable();
    for (const auto& [field, offset] : references) builder_.AddOffset(flat::slot(field), offset);
    for (const auto& [field, number] : numbers) builder_.AddElement(flat::slot(field), number);
    return {builder_.EndTable(start)};
  }

  ByteView original_;
  const Table* model_;
  std::vector<const Table*> buffers_ = flat::tables(model_, schema::model::buffers);
  flatbuffers::FlatBufferBuilder builder_;
  std::size_t start_ = 0;
  std::vector<std::map<int, int>> copies_;  // in each subgraph, from an output to its copy
};

}  // namespace

Bytes with_copied_outputs(ByteView model) {
  for (const Table* buffer : flat::tables(flat::root(model.data()), schema::model::buffers)) {
    if (flat::number<std::uint64_t>(buffer, schema::buffer::offset) <= 1) continue;
    throw Error(ErrorKind::unsupported,
                "an output's shape depends on the data, which LiteRT cannot return from a file in the 2 GB+ layout");
  }
  return Rewriter(model).finish();
}

}  // namespace nndyno::runtimes::litert
