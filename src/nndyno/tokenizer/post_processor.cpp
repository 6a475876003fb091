#include "nndyno/tokenizer/post_processor.h"

#include <fmt/format.h>

namespace nndyno::tokenizing {

PostProcessor::PostProcessor(std::int32_t first, std::int32_t separator) { use_bert(first, separator); }

PostProcessor::PostProcessor(Settings file) {
  bool laid_out = false;
  for (const Settings step : steps_of(file, "post_processor", "processors")) {
    if (text_setting(step, "type") == "ByteLevel") continue;  // it changes only offsets
    if (std::exchange(laid_out, true)) throw not_implemented("second post-processor", text_setting(step, "type"));
    use(step);
  }
  const auto truncation = member(file, "truncation");
  if (!truncation) return;
  cut_start_ = text_setting(*truncation, "direction", "Right") == "Left";
  const std::string strategy = text_setting(*truncation, "strategy", "LongestFirst");
  if (strategy == "OnlyFirst" || strategy == "OnlySecond") {
    only_cut_ = strategy == "OnlyFirst" ? 0 : 1;
  } else if (strategy != "LongestFirst") {
    throw not_implemented("truncation", strategy);
  }
}

void PostProcessor::use_bert(std::int32_t first, std::int32_t separator) {
  single_ = {{.id = first}, {.text = 0}, {.id = separator}};
  pair_ = {{.id = first}, {.text = 0}, {.id = separator}, {.text = 1, .type_id = 1}, {.id = separator, .type_id = 1}};
}

void PostProcessor::surround(std::optional<std::int32_t> first, std::optional<std::int32_t> last) {
  pair_.clear();
  for (const int text : {0, 1}) {
    if (first) pair_.push_back({.id = *first, .type_id = text});
    pair_.push_back({.text = text, .type_id = text});
    if (last) pair_.push_back({.id = *last, .type_id = text});
    if (text == 0) single_ = pair_;
  }
}

void PostProcessor::use(Settings step) {
  const std::string type = text_setting(step, "type");
  if (type == "TemplateProcessing") {
    single_ = read_layout(step, "single");
    pair_ = read_layout(step, "pair");
    return;
  }
  if (type != "BertProcessing" && type != "RobertaProcessing") throw not_implemented("post-processor", type);
  const std::int32_t first = as_id(setting(step, "cls").at(1));
  const std::int32_t separator = as_id(setting(step, "sep").at(1));
  use_bert(first, separator);
  if (type == "RobertaProcessing") {
    pair_ = {{.id = first}, {.text = 0}, {.id = separator}, {.id = separator}, {.text = 1}, {.id = separator}};
  }
}

// A piece is {"Sequence": {"id": "A"}} or {"SpecialToken": {"id": NAME}}; in version 2.0, {"seq": "A"} or {"ids": []}.
PostProcessor::Layout PostProcessor::read_layout(Settings step, std::string_view key) {
  Layout layout;
  for (const Settings piece : setting<simdjson::dom::array>(step, key)) {
    const auto sequence = member(piece, "Sequence");
    const auto special = member(piece, "SpecialToken");
    const auto type_id = setting(sequence.value_or(special.value_or(piece)), "type_id", std::int64_t{0});
    if (sequence || member(piece, "seq")) {
      const std::string name = sequence ? text_setting(*sequence, "id") : text_setting(piece, "seq");
      if (name != "A" && (name != "B" || key != "pair")) throw not_implemented("piece of a template", name);
      layout.push_back({.text = name == "A" ? 0 : 1, .type_id = type_id});
    } else {
      const Settings token = special ? setting(setting(step, "special_tokens"), text_setting(*special, "id")) : piece;
      for (const Settings id : setting<simdjson::dom::array>(token, "ids")) {
        layout.push_back({.id = as_id(id), .type_id = type_id});
      }
    }
    require(layout.size() <= 256, "a template has more than 256 tokens");
  }
  return layout;
}

void PostProcessor::cut(std::vector<Ids>& texts, std::size_t room) const {
  const auto keep = [&](Ids& ids, std::size_t count) {
    if (cut_start_ && count < ids.size()) ids.erase(ids.begin(), ids.end() - count);
    ids.resize(std::min(count, ids.size()));
  };
  if (texts.size() == 1) return keep(texts[0], room);
  if (only_cut_) {
    const std::size_t other = texts[1 - *only_cut_].size();
    require(other < room, "the tokeniser cuts only one text of a pair, and the other is too long; raise --max-tokens");
    return keep(texts[*only_cut_], room - other);
  }
  const std::size_t shorter = texts[0].size() > texts[1].size() ? 1 : 0;
  keep(texts[shorter], room / 2);
  keep(texts[1 - shorter], room - texts[shorter].size());
}

Encoding PostProcessor::join(std::vector<Ids> texts, std::optional<std::size_t> most) const {
  const Layout& layout = texts.size() == 1 ? single_ : pair_;
  const std::size_t special = std::ranges::count_if(layout, [](const Slot& slot) { return !slot.text; });
  Encoding encoding;
  encoding.truncated = most && special + texts[0].size() + (texts.size() > 1 ? texts[1].size() : 0) > *most;
  if (encoding.truncated) {
    if (*most <= special) {
      throw bad_input(
          fmt::format("{} tokens leave no room for text beside {} special ones; raise --max-tokens", *most, special));
    }
    cut(texts, *most - special);
  }
  for (const Slot& slot : layout) {
    if (slot.text) {
      encoding.ids.insert(encoding.ids.end(), texts[*slot.text].begin(), texts[*slot.text].end());
    } else {
      encoding.ids.push_back(slot.id);
    }
    encoding.type_ids.resize(encoding.ids.size(), slot.type_id);
  }
  return encoding;
}

}  // namespace nndyno::tokenizing
