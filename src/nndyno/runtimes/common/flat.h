// Reading a few fields of a flatbuffer that its runtime has verified, by their numbers in the schema.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <string>
#include <vector>

namespace nndyno::runtimes::flat {

using flatbuffers::Table;

inline flatbuffers::voffset_t slot(int field) { return static_cast<flatbuffers::voffset_t>(4 + 2 * field); }

inline const Table* root(const void* bytes) { return flatbuffers::GetRoot<Table>(bytes); }
inline const Table* table(const Table* parent, int field) { return parent->GetPointer<const Table*>(slot(field)); }

template <class T>
T number(const Table* parent, int field) {
  return parent->GetField<T>(slot(field), T{});
}

inline std::string text(const Table* parent, int field) {
  return flatbuffers::GetString(parent->GetPointer<const flatbuffers::String*>(slot(field)));
}

template <class Item, class Stored = Item>
std::vector<Item> items(const Table* parent, int field) {
  const auto* stored = parent->GetPointer<const flatbuffers::Vector<Stored>*>(slot(field));
  return stored == nullptr ? std::vector<Item>() : std::vector<Item>(stored->begin(), stored->end());
}

inline std::vector<const Table*> tables(const Table* parent, int field) {
  return items<const Table*, flatbuffers::Offset<Table>>(parent, field);
}

}  // namespace nndyno::runtimes::flat
