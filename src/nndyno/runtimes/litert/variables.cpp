#include "nndyno/runtimes/litert/variables.h"

#include <utility>

#include "nndyno/runtimes/common/flat.h"
#include "nndyno/runtimes/common/tflite_format.h"

namespace nndyno::runtimes::litert {

HiddenVariables::HiddenVariables(std::span<std::byte> model) : model_(model) {
  for (const flat::Table* subgraph : flat::tables(flat::root(model.data()), schema::model::subgraphs)) {
    for (const flat::Table* tensor : flat::tables(subgraph, schema::subgraph::tensors)) {
      hide(tensor->GetAddressOf(flat::slot(schema::tensor::is_variable)), sizeof(bool));
    }
    for (const flat::Table* op : flat::tables(subgraph, schema::subgraph::operators)) {
      // A vector begins with its length.
      hide(flat::table(op, schema::op::mutating_inputs), sizeof(std::uint32_t));
      hide(flat::table(op, schema::op::intermediates), sizeof(std::uint32_t));
    }
  }
}

HiddenVariables::~HiddenVariables() {
  for (const auto& [offset, original] : originals_) model_[offset] = original;
}

void HiddenVariables::hide(const void* start, std::size_t size) {
  if (start == nullptr) return;
  const std::size_t first = static_cast<const std::byte*>(start) - model_.data();
  for (std::size_t offset = first; offset < first + size; ++offset) {
    if (model_[offset] != std::byte{}) originals_.emplace_back(offset, std::exchange(model_[offset], std::byte{}));
  }
}

}  // namespace nndyno::runtimes::litert
