#include "nndyno/runtimes/litert/variables.h"

#include <utility>

#include "nndyno/runtimes/common/flat.h"

namespace nndyno::runtimes::litert {
namespace {

// Field numbers in TFLite's schema.
constexpr int kModelSubgraphs = 2;
constexpr int kSubgraphTensors = 0;
constexpr int kSubgraphOperators = 3;
constexpr int kTensorIsVariable = 5;
constexpr int kOperatorMutatingInputs = 7;
constexpr int kOperatorIntermediates = 8;

}  // namespace

HiddenVariables::HiddenVariables(std::span<std::byte> model) : model_(model) {
  for (const flat::Table* subgraph : flat::tables(flat::root(model.data()), kModelSubgraphs)) {
    for (const flat::Table* tensor : flat::tables(subgraph, kSubgraphTensors)) {
      hide(tensor->GetAddressOf(flat::slot(kTensorIsVariable)), sizeof(bool));
    }
    for (const flat::Table* op : flat::tables(subgraph, kSubgraphOperators)) {
      // A vector begins with its length.
      hide(flat::table(op, kOperatorMutatingInputs), sizeof(std::uint32_t));
      hide(flat::table(op, kOperatorIntermediates), sizeof(std::uint32_t));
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
