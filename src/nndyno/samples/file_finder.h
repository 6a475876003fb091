#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace nndyno {

// Finds the sample that a row of a truth names: by its path, or by a name or stem that no other has.
class FileFinder {
 public:
  explicit FileFinder(const std::vector<std::string>& files);

  std::optional<std::size_t> find(std::string_view path) const;

 private:
  std::unordered_map<std::string, std::optional<std::size_t>> places_;
  std::size_t longest_ = 0;
};

}  // namespace nndyno
