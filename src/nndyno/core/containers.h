// What the standard library of C++20 lacks.
#pragma once

#include <functional>
#include <iterator>
#include <optional>
#include <type_traits>
#include <vector>

namespace nndyno {

// What the function, or a pointer to a member, makes of each item. It stands in for C++23's ranges::to.
template <class Items, class Function>
auto mapped(Items&& items, const Function& function) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Function&, decltype(*std::begin(items))>>> results;
  results.reserve(std::size(items));
  for (auto&& item : items) results.push_back(std::invoke(function, item));
  return results;
}

template <class Map>
std::optional<typename Map::mapped_type> value_at(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

// Its value, which is made if there is none yet.
template <class Value>
Value& present(std::optional<Value>& optional) {
  return optional ? *optional : optional.emplace();
}

}  // namespace nndyno
