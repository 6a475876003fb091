#include "nndyno/tokenizer/vocabulary.h"

#include <algorithm>
#include <queue>

#include "nndyno/core/wording.h"

namespace nndyno::tokenizing {

Vocabulary::Vocabulary(std::vector<Entry> entries) : nodes_(1), bytes_(1, '\0') {
  require(entries.size() <= 4'000'000, "it has more than 4,000,000 tokens");
  for (const Entry& entry : entries) require(entry.token.size() <= 4096, "a token is longer than 4,096 bytes");
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.token < b.token; });

  // Breadth first, so that a node's children are side by side. Each node stands for a run of the entries.
  struct Run {
    std::size_t begin, end, depth;
  };
  std::queue<Run> runs;
  runs.push({0, entries.size(), 0});
  for (std::size_t node = 0; !runs.empty(); ++node, runs.pop()) {
    auto [at, end, depth] = runs.front();
    for (; at < end && entries[at].token.size() == depth; ++at) nodes_[node].id = entries[at].id;
    size_ += nodes_[node].id >= 0 ? 1 : 0;
    nodes_[node].first_child = nodes_.size();
    while (at < end) {
      const std::size_t begin = at;
      const char byte = entries[at].token[depth];
      while (at < end && entries[at].token[depth] == byte) ++at;
      runs.push({begin, at, depth + 1});
      ++nodes_[node].children;
      nodes_.emplace_back();
      bytes_ += byte;
    }
  }
}

const Vocabulary::Node* Vocabulary::walk(const Node* from, std::string_view bytes) const {
  for (const char byte : bytes) {
    const std::size_t child = std::string_view(bytes_).substr(from->first_child, from->children).find(byte);
    if (child == std::string_view::npos) return nullptr;
    from = &nodes_[from->first_child + child];
  }
  return from;
}

std::optional<std::int32_t> Vocabulary::find(std::string_view token) const {
  const Node* node = walk(nodes_.data(), token);
  return node != nullptr && node->id >= 0 ? std::optional(node->id) : std::nullopt;
}

std::optional<Vocabulary::Entry> Vocabulary::longest_start(std::string_view prefix, std::string_view text) const {
  std::optional<Entry> longest;
  for_each_start(prefix, text, [&](std::size_t length, std::int32_t id) { longest = {text.substr(0, length), id}; });
  return longest;
}

}  // namespace nndyno::tokenizing
