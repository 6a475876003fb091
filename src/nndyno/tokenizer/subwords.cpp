#include "nndyno/tokenizer/subwords.h"

#include <fmt/format.h>

#include <queue>
#include <unordered_map>

#include "nndyno/tokenizer/unicode.h"

namespace nndyno::tokenizing {
namespace {

// The longest token that fits, again and again.
class WordPiece final : public Subwords {
 public:
  WordPiece(Vocabulary tokens, std::string_view unknown, std::string prefix, std::size_t most_chars)
      : Subwords(std::move(tokens)), unknown_(id_of(unknown)), prefix_(std::move(prefix)), most_chars_(most_chars) {}

  std::string kind() const override { return "WordPiece"; }

  void append_ids(std::string_view word, Ids& ids) const override {
    if (std::cmp_greater(std::ranges::count_if(word, begins_char), most_chars_)) return ids.push_back(unknown_);
    const std::size_t before = ids.size();
    for (std::string_view prefix; !word.empty(); prefix = prefix_) {
      const auto piece = vocabulary().longest_start(prefix, word);
      if (!piece) {
        ids.resize(before);
        return ids.push_back(unknown_);
      }
      ids.push_back(piece->id);
      word.remove_prefix(piece->token.size());
    }
  }

 private:
  std::int32_t unknown_;
  std::string prefix_;
  std::size_t most_chars_;
};

Vocabulary read_vocabulary(Settings model) {
  std::vector<Vocabulary::Entry> entries;
  for (const auto entry : setting<simdjson::dom::object>(model, "vocab")) {
    entries.push_back({entry.key, as_id(entry.value)});
  }
  return Vocabulary(std::move(entries));
}

// Characters, of which the neighbours with the earliest merge are joined, again and again.
class Bpe final : public Subwords {
 public:
  explicit Bpe(Settings model)
      : Subwords(read_vocabulary(model)),
        prefix_(text_setting(model, "continuing_subword_prefix", "")),
        suffix_(text_setting(model, "end_of_word_suffix", "")),
        fuse_unknown_(setting(model, "fuse_unk", false)),
        byte_fallback_(setting(model, "byte_fallback", false)),
        ignore_merges_(setting(model, "ignore_merges", false)) {
    if (setting(model, "dropout", 0.0) != 0) throw not_implemented("random setting", "dropout");
    if (member(model, "unk_token")) unknown_ = text_setting(model, "unk_token");
    std::int32_t rank = 0;
    for (const Settings merge : setting<simdjson::dom::array>(model, "merges")) add_merge(merge, rank++);
  }

  std::string kind() const override { return "BPE"; }

  void append_ids(std::string_view word, Ids& ids) const override {
    if (const auto whole = ignore_merges_ ? vocabulary().find(word) : std::nullopt) return ids.push_back(*whole);
    for (const std::int64_t id : merged(characters_of(word))) {
      if (id != kMergedAway) ids.push_back(id);
    }
  }

 private:
  struct Merge {
    std::int32_t rank = 0;
    std::int32_t id = 0;
  };
  static constexpr std::int64_t kMergedAway = -1;

  static std::uint64_t key_of(std::uint64_t left, std::uint64_t right) { return left << 32 | right; }

  // "a b", or ["a", "b"]
  void add_merge(Settings merge, std::int32_t rank) {
    std::string_view left;
    std::string_view right;
    if (merge.get(left) == simdjson::SUCCESS) {
      if (left.starts_with("#version")) return;
      const std::size_t space = left.find(' ');
      require(space != std::string_view::npos, "a merge is not of two tokens");
      right = left.substr(space + 1);
      left = left.substr(0, space);
    } else {
      left = merge.at(0).get_string();
      right = merge.at(1).get_string();
    }
    const std::string both = std::string(left).append(right.substr(std::min(prefix_.size(), right.size())));
    merges_[key_of(id_of(left), id_of(right))] = {rank, id_of(both)};
  }

  Ids characters_of(std::string_view word) const {
    Ids ids;
    bool unknown_waits = false;
    for (std::size_t at = 0; at < word.size();) {
      std::string token = at > 0 ? prefix_ : "";
      append_char(token, next_char(word, at));
      if (at == word.size()) token += suffix_;
      const std::optional<std::int32_t> id = vocabulary().find(token);
      if (!id && ((byte_fallback_ && append_bytes(token, ids)) || !unknown_)) continue;
      if (unknown_waits && (id || !fuse_unknown_)) ids.push_back(id_of(*unknown_));
      if (id) ids.push_back(*id);
      unknown_waits = !id;
    }
    if (unknown_waits) ids.push_back(id_of(*unknown_));
    return ids;
  }

  Ids merged(Ids ids) const {
    const auto size = static_cast<std::int32_t>(ids.size());
    struct Links {
      std::int32_t before, after;
    };
    std::vector<Links> links(size);
    for (std::int32_t i = 0; i < size; ++i) links[i] = {i - 1, i + 1};
    const auto merge_at = [&](std::int32_t left) -> const Merge* {
      if (left < 0 || ids[left] == kMergedAway || links[left].after == size) return nullptr;
      const auto found = merges_.find(key_of(ids[left], ids[links[left].after]));
      return found == merges_.end() ? nullptr : &found->second;
    };

    using Candidate = std::pair<std::int32_t, std::int32_t>;  // its rank, and where it is
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto offer = [&](std::int32_t left) {
      if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
    };
    for (std::int32_t i = 0; i < size; ++i) offer(i);
    while (!candidates.empty()) {
      const auto [rank, left] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(left);
      if (merge == nullptr || merge->rank != rank) continue;  // a neighbour has been merged since
      const std::int32_t right = links[left].after;
      ids[left] = merge->id;
      ids[right] = kMergedAway;
      links[left].after = links[right].after;
      if (links[left].after < size) links[links[left].after].before = left;
      offer(links[left].before);
      offer(left);
    }
    return ids;
  }

  std::string prefix_;
  std::string suffix_;
  bool fuse_unknown_;
  bool byte_fallback_;
  bool ignore_merges_;
  std::optional<std::string> unknown_;
  std::unordered_map<std::uint64_t, Merge> merges_;
};

// The tokens with the highest sum of scores.
class Unigram final : public Subwords {
 public:
  explicit Unigram(Settings model)
      : Subwords(tokens_of(model)), byte_fallback_(setting(model, "byte_fallback", false)) {
    for (const Settings entry : setting<simdjson::dom::array>(model, "vocab")) {
      scores_.push_back(entry.at(1).get_double());
    }
    require(!scores_.empty(), "'vocab' is empty");
    unknown_score_ = std::ranges::min(scores_) - 10;
    if (const auto id = member(model, "unk_id")) unknown_ = as_id(*id);
    require(unknown_ < std::ssize(scores_), "'unk_id' is not in the vocabulary");
  }

  std::string kind() const override { return "Unigram"; }

  void append_ids(std::string_view word, Ids& ids) const override {
    const std::vector<Ending> best = best_endings(word);
    std::vector<std::size_t> ends;
    for (std::size_t end = word.size(); end > 0; end = best[end].begin) ends.push_back(end);
    for (auto end = ends.rbegin(); end != ends.rend(); ++end) {
      if (best[*end].id != unknown_) {
        ids.push_back(best[*end].id);
        continue;
      }
      const std::size_t begin = best[*end].begin;
      while (end + 1 != ends.rend() && best[end[1]].id == unknown_) ++end;
      append_unknown(word.substr(begin, *end - begin), ids);
    }
  }

 private:
  // The last token on the best way to a place in the word.
  struct Ending {
    double score = 0;
    std::int32_t begin = -1;
    std::int32_t id = 0;
  };

  static Vocabulary tokens_of(Settings model) {
    std::vector<Vocabulary::Entry> entries;
    for (const Settings entry : setting<simdjson::dom::array>(model, "vocab")) {
      entries.push_back({entry.at(0).get_string(), static_cast<std::int32_t>(entries.size())});
    }
    return Vocabulary(std::move(entries));
  }

  std::vector<Ending> best_endings(std::string_view word) const {
    std::vector<Ending> best(word.size() + 1);
    for (std::size_t begin = 0, next = 0; begin < word.size(); begin = next) {
      next_char(word, next);
      const auto offer = [&](std::size_t end, std::int32_t id, double score) {
        score += best[begin].score;
        if (best[end].begin < 0 || score > best[end].score) best[end] = {score, static_cast<std::int32_t>(begin), id};
      };
      bool known = false;
      vocabulary().for_each_start("", word.substr(begin), [&](std::size_t length, std::int32_t id) {
        offer(begin + length, id, scores_[id]);
        known = known || begin + length == next;
      });
      if (!known) offer(next, unknown_, unknown_score_);
    }
    return best;
  }

  void append_unknown(std::string_view text, Ids& ids) const {
    if (const auto id = vocabulary().find(text)) return ids.push_back(*id);
    if (byte_fallback_ && append_bytes(text, ids)) return;
    require(unknown_ >= 0, "the tokeniser has no token for a character of the text, and no 'unk_id'");
    ids.push_back(unknown_);
  }

  bool byte_fallback_;
  std::vector<double> scores_;
  double unknown_score_ = 0;
  std::int32_t unknown_ = -1;
};

// Early files do not name it.
std::string type_of_model(Settings model) {
  if (member(model, "type")) return text_setting(model, "type");
  if (member(model, "merges")) return "BPE";
  if (member(model, "max_input_chars_per_word")) return "WordPiece";
  return setting(model, "vocab").is_array() ? "Unigram" : "WordLevel";
}

}  // namespace

std::int32_t Subwords::id_of(std::string_view token) const {
  if (const auto id = vocabulary_.find(token)) return *id;
  throw bad_input(fmt::format("the token '{:.80}' is not in the vocabulary", token));
}

bool Subwords::append_bytes(std::string_view text, Ids& ids) const {
  const std::size_t before = ids.size();
  for (const unsigned char byte : text) {
    const auto id = vocabulary_.find(fmt::format("<0x{:02X}>", byte));
    if (!id) {
      ids.resize(before);
      return false;
    }
    ids.push_back(*id);
  }
  return true;
}

std::unique_ptr<Subwords> word_piece(Vocabulary vocabulary, std::string_view unknown, std::string prefix,
                                     std::size_t most_chars) {
  return std::make_unique<WordPiece>(std::move(vocabulary), unknown, std::move(prefix), most_chars);
}

std::unique_ptr<Subwords> read_subwords(Settings model) {
  const std::string type = type_of_model(model);
  if (type == "BPE") return std::make_unique<Bpe>(model);
  if (type == "Unigram") return std::make_unique<Unigram>(model);
  if (type != "WordPiece") throw not_implemented("model", type);
  return word_piece(read_vocabulary(model), text_setting(model, "unk_token"),
                    text_setting(model, "continuing_subword_prefix", "##"),
                    setting(model, "max_input_chars_per_word", std::uint64_t{100}));
}

}  // namespace nndyno::tokenizing
