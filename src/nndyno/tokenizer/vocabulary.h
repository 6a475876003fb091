#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nndyno::tokenizing {

// Tokens and their ids, as a trie of bytes.
class Vocabulary {
 public:
  struct Entry {
    std::string_view token;
    std::int32_t id = 0;
  };

  // Of two equal tokens, the later counts.
  explicit Vocabulary(std::vector<Entry> entries = {});

  std::size_t size() const { return size_; }
  std::optional<std::int32_t> find(std::string_view token) const;

  // Calls visit(length, id) for each token that is `prefix` and then a start of `text`, the shortest first.
  template <class Visit>
  void for_each_start(std::string_view prefix, std::string_view text, const Visit& visit) const {
    const Node* node = walk(nodes_.data(), prefix);
    for (std::size_t i = 0; node != nullptr && i < text.size(); ++i) {
      node = walk(node, text.substr(i, 1));
      if (node != nullptr && node->id >= 0) visit(i + 1, node->id);
    }
  }

  // The longest of them; its `token` is the start of `text`.
  std::optional<Entry> longest_start(std::string_view prefix, std::string_view text) const;

 private:
  struct Node {
    std::uint32_t first_child = 0;
    std::uint32_t children = 0;
    std::int32_t id = -1;
  };

  const Node* walk(const Node* from, std::string_view bytes) const;

  std::vector<Node> nodes_;
  std::string bytes_;  // the one that leads to each node
  std::size_t size_ = 0;
};

}  // namespace nndyno::tokenizing
