// Lets a format or a task join from its own file, with no list of them elsewhere but its name in an enum.
#pragma once

#include <vector>

namespace nndyno {

// In no fixed order.
template <class Entry>
std::vector<Entry>& registered() {
  static std::vector<Entry> entries;
  return entries;
}

// Define one at namespace scope.
template <class Entry>
struct Registration {
  explicit Registration(Entry entry) { registered<Entry>().push_back(std::move(entry)); }
};

}  // namespace nndyno
