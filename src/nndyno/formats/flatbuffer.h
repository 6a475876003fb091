#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <string>
#include <vector>

#include "nndyno/core/tensor.h"

namespace nndyno {

// What follows the flatbuffer in `bytes` may be of any size.
inline flatbuffers::Verifier verifier_of(ByteView bytes) {
  const std::size_t size = std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), size, 64, 1 << 26};
}

// The root of a flatbuffer that lies wholly within `bytes`, or null.
template <class Root>
const Root* verified_root(ByteView bytes) {
  return verifier_of(bytes).VerifyBuffer<Root>(nullptr) ? flatbuffers::GetRoot<Root>(bytes.data()) : nullptr;
}

// A flatbuffer may leave out any vector or string. These read an absent one as empty.
template <class Item>
const flatbuffers::Vector<Item>& items(const flatbuffers::Vector<Item>* vector) {
  alignas(8) static constexpr std::uint32_t kNone[2] = {};
  return vector != nullptr ? *vector : *reinterpret_cast<const flatbuffers::Vector<Item>*>(kNone);
}

inline std::string text_of(const flatbuffers::String* text) { return text != nullptr ? text->str() : ""; }

template <class To, class Item>
std::vector<To> copy_of(const flatbuffers::Vector<Item>* vector) {
  // Writers do not always align 8-byte items.
  std::vector<Item> copy(items(vector).size());
  std::copy_n(items(vector).Data(), copy.size() * sizeof(Item), reinterpret_cast<std::uint8_t*>(copy.data()));
  return {copy.begin(), copy.end()};
}

// The table at an index that the file gave, or null.
template <class Table>
const Table* item_at(const flatbuffers::Vector<flatbuffers::Offset<Table>>* vector, std::int64_t index) {
  return index >= 0 && index < items(vector).size() ? vector->Get(index) : nullptr;
}

inline bool lies_within(std::uint64_t offset, std::uint64_t size, std::uint64_t total) {
  return offset <= total && size <= total - offset;
}

}  // namespace nndyno
