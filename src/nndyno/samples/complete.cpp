#include "nndyno/samples/complete.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/generate.h"
#include "nndyno/samples/prepare/roles.h"

namespace nndyno {
namespace {

constexpr std::int64_t kDefaultSize = 1;
constexpr std::int64_t kUsualSampleRate = 16000;

// A batch of 1 is what most applications run. A first axis is taken for one unless its name says that it is a length.
bool is_batch_axis(const TensorInfo& input, std::size_t axis, const std::string& name) {
  const std::string word = lowercase(name);
  const auto says = [&](std::string_view part) { return word.find(part) != std::string::npos; };
  if (says("batch")) return true;
  return axis == 0 && input.shape.size() > 1 && word != "t" &&
         std::ranges::none_of(std::array{"seq", "len", "time", "frame", "token", "step", "num_", "node"}, says);
}

class Completion {
 public:
  Completion(Slots slots, const InputHints& hints) : slots_(std::move(slots)), hints_(hints) {}

  Inputs run() && {
    slots_.share_dimensions();
    inputs_.warnings = std::move(slots_.warnings);
    for (Slot& slot : slots_.all) {
      if (!slot.given && hints_.open_sizes.contains(slot.info.name))
        choose_sizes(slot, hints_.open_sizes.at(slot.info.name));
    }
    // Data first, since the rest follows from it.
    for (const bool data : {true, false}) {
      for (Slot& slot : slots_.all) {
        if (!slot.given && is_data(slot) == data) settle_shape(slot);
      }
    }
    warn_of_defaults();
    inputs_.tensors.resize(slots_.all.size());
    for (const Slot& slot : slots_.all) {
      if (!slot.given) inputs_.tensors[place_of(slot)] = made_up(slot);
    }
    warn_of_guesses();
    for (Slot& slot : slots_.all) {
      if (!slot.given) continue;
      inputs_.truncated |= slot.given->truncated;
      inputs_.tensors[place_of(slot)] = std::move(slot.given->tensor);
    }
    return std::move(inputs_);
  }

 private:
  static bool is_data(const Slot& slot) { return role_of(slot.info) == Role::data; }
  static bool is_cache(const Slot& slot) { return slot.info.name.starts_with("past") && slot.info.shape.size() == 4; }
  std::size_t place_of(const Slot& slot) const { return &slot - slots_.all.data(); }

  // The data that a mask, a length or the like is of: that whose name begins as its own does, or else the main one.
  const Slot* described_by(const Slot& slot) const {
    const Slot* best = nullptr;
    const auto fitness = [&](const Slot& data) {
      const auto common = std::ranges::mismatch(slot.info.name, data.info.name).in1 - slot.info.name.begin();
      const bool whole = common == std::ssize(data.info.name);
      return std::tuple(common >= 3 || whole ? common : 0, data.given.has_value(), data.info.shape.size() >= 2);
    };
    for (const Slot& data : slots_.all) {
      if (&data == &slot || !is_data(data) || is_cache(data) || is_setting(slots_.declared[place_of(data)]) ||
          data.info.shape.empty())
        continue;
      if (best == nullptr || fitness(data) > fitness(*best)) best = &data;
    }
    return best;
  }

  std::int64_t time_of(const Slot& data) const {
    const TensorInfo& declared = slots_.declared[place_of(data)];
    return data.info.shape[declared.unknown_rank ? data.info.shape.size() - 1 : time_axis(declared)];
  }

  std::int64_t cached_length() const {
    const auto cache = std::ranges::find_if(slots_.all, is_cache);
    return cache == slots_.all.end() ? 0 : cache->info.shape[2];
  }

  // An exporter may give no names at all, and then the other integers beside a text's ids are still of its length.
  void follow(Slot& slot) const {
    const Slot* data = described_by(slot);
    if (data == nullptr || slot.info.shape.empty()) return;
    const bool beside_ids = data->given && data->given->length && takes_text(slot.info) && takes_text(data->info);
    if (is_data(slot) && !beside_ids) return;
    const Shape& theirs = data->info.shape;
    Shape wanted(slot.info.shape.size(), kDynamic);
    if (wanted.size() == theirs.size()) wanted = theirs;
    if (wanted.size() == 3 && theirs.size() == 4) wanted = {theirs[0], theirs[2], theirs[3]};  // of an image's pixels
    if (wanted.size() <= 2 && theirs.size() >= 2) {
      wanted.back() = time_of(*data) + (role_of(slot.info) == Role::mask ? cached_length() : 0);
      if (wanted.size() == 2 || role_of(slot.info) == Role::length) wanted.front() = theirs[0];
    }
    if (role_of(slot.info) == Role::length && theirs.size() == 1) wanted.assign(wanted.size(), 1);
    if (role_of(slot.info) == Role::sample_rate) return;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      std::int64_t& size = slot.info.shape[i];
      if (size < 0 || (slot.info.bounded && wanted[i] >= 0 && wanted[i] < size)) size = wanted[i];
    }
  }

  void choose_sizes(Slot& slot, const OpenSizes& sizes) {
    TensorInfo& info = slot.info;
    if (sizes.source.empty()) note_defaults(info, sizes.shape);
    for (std::size_t i = 0; i < info.shape.size(); ++i) {
      if (info.shape[i] >= 0 || sizes.shape[i] < 0) continue;
      info.shape[i] = sizes.shape[i];
      if (i < info.dim_names.size() && !info.dim_names[i].empty()) slots_.bind_dim(info.dim_names[i], sizes.shape[i]);
    }
    Shape shown = info.shape;
    std::ranges::replace(shown, kDynamic, kDefaultSize);
    inputs_.sizes.push_back(shape_text(shown) + (sizes.source.empty() ? ", a usual size" : ", as in " + sizes.source));
  }

  // A decoder's cache of what its encoder gave is as long as that.
  void follow_encoder(Slot& slot) const {
    const auto states =
        std::ranges::find(slots_.all, "encoder_hidden_states", [](const Slot& any) { return any.info.name; });
    if (is_cache(slot) && is_named(slot.info, {".encoder."}) && slot.info.shape[2] < 0 && states != slots_.all.end() &&
        states->info.shape.size() == 3)
      slot.info.shape[2] = states->info.shape[1];
  }

  // A name that is a formula, such as "past + 1", can be set like any other.
  void note_defaults(const TensorInfo& info, const Shape& chosen) {
    bool unnamed = info.unknown_rank;
    for (std::size_t i = 0; i < info.shape.size(); ++i) {
      const std::string name = i < info.dim_names.size() ? info.dim_names[i] : "";
      if (info.shape[i] >= 0 || chosen[i] < 0 || is_batch_axis(info, i, name)) continue;
      unnamed |= name.empty();
      if (!name.empty() && std::ranges::count(default_dims_, name) == 0) default_dims_.push_back(name);
    }
    if (unnamed) default_shapes_.push_back(fmt::format("'{}' ({})", info.name, type_text(info)));
  }

  void settle_shape(Slot& slot) {
    follow(slot);
    follow_encoder(slot);
    TensorInfo& info = slot.info;
    const std::size_t noted = default_dims_.size() + default_shapes_.size();
    note_defaults(info, Shape(info.shape.size(), kDefaultSize));
    left_at_default_ |= default_dims_.size() + default_shapes_.size() > noted;
    if (std::exchange(info.unknown_rank, false)) info.shape = {kDefaultSize};
    std::ranges::replace_if(info.shape, [](std::int64_t size) { return size < 0; }, kDefaultSize);
  }

  void warn_of_defaults() {
    std::vector<std::string> advice;
    if (!default_dims_.empty()) advice.push_back(fmt::format("set {} with --dim NAME=SIZE", some_of(default_dims_, 8)));
    if (!default_shapes_.empty())
      advice.push_back(fmt::format("set {} with --shape NAME=SHAPE", some_of(default_shapes_, 3)));
    if (advice.empty()) return;
    const std::string what =
        left_at_default_ ? fmt::format("were left at {}", kDefaultSize) : "got usual sizes, which may not be yours";
    inputs_.warnings.push_back(
        {Doubt::default_shape, fmt::format("dynamic dimensions {}; {}", what, join(advice, ", and "))});
  }

  // The values along its last axis, where other inputs decide them.
  std::optional<std::vector<double>> derived_row(const Slot& slot) const {
    const Role role = role_of(slot.info);
    const auto filled = [](std::int64_t value) { return std::vector{static_cast<double>(value)}; };
    if (role == Role::sample_rate && hints_.sample_rate) return filled(*hints_.sample_rate);
    // A merged decoder takes this branch for each token after the first, which is when its cache holds any.
    if (slot.info.name == "use_cache_branch") return filled(cached_length() > 0 ? 1 : 0);
    const Slot* data = described_by(slot);
    if (data == nullptr || role == Role::data || role == Role::sample_rate) return std::nullopt;
    const std::int64_t padded = time_of(*data);
    const std::int64_t length = data->given ? data->given->length.value_or(padded) : padded;
    if (role == Role::length) return filled(length);
    const std::vector<std::int64_t> types = data->given ? data->given->type_ids : std::vector<std::int64_t>();
    check_generated_size(slot.info);
    std::vector<double> row(slot.info.shape.empty() ? 1 : slot.info.shape.back());
    const std::int64_t padding_from =
        std::ssize(row) - padded + (data->given && data->given->padded_first ? 0 : length);
    for (std::int64_t i = 0; i < std::ssize(row); ++i) {
      if (role == Role::mask) row[i] = i < padding_from || i >= padding_from + padded - length ? 1 : 0;
      if (role == Role::types && i < std::ssize(types)) row[i] = static_cast<double>(types[i]);
      if (role == Role::positions) row[i] = static_cast<double>(cached_length() + i);
    }
    return row;
  }

  std::optional<std::string> usual_fill(const TensorInfo& info) const {
    if (role_of(info) == Role::sample_rate && element_size(info.dtype) > 1) return std::to_string(kUsualSampleRate);
    const bool positive = hints_.positives.contains(info.name) || hints_.positives.contains(info.alias);
    if (positive && info.quantization) {
      const std::vector<std::int64_t>& zeros = info.quantization->zero_points;
      const double most = integer_range(info.dtype).high;
      return fmt::format("{:.0f}..{:.0f}",
                         std::min(static_cast<double>(zeros.empty() ? 0 : std::ranges::max(zeros)) + 1, most), most);
    }
    if (is_setting(info) && (positive || is_named(info, {"scale", "speed", "temperature", "divisor"}))) return "1";
    return positive && is_integer(info.dtype) ? std::optional<std::string>("1..9") : std::nullopt;
  }

  Tensor made_up(const Slot& slot) {
    const TensorInfo& info = slot.info;
    if (const auto row = slot.fill ? std::nullopt : derived_row(slot)) return repeated_row(info, *row);
    inputs_.generated.push_back(info.name);
    if (!slot.fill) inputs_.guessed.push_back(info.name);
    return generate_tensor(info, hints_.seed * 1000003 + place_of(slot), slot.fill ? slot.fill : usual_fill(info));
  }

  // Beside a sample any guess matters. Among generated inputs a setting does, if there is something for it to steer.
  void warn_of_guesses() {
    const bool any_sample = std::ranges::any_of(slots_.all, [](const Slot& slot) { return slot.given.has_value(); });
    const bool any_data = !std::ranges::all_of(slots_.declared, is_setting);
    std::vector<std::string> guesses;
    for (const Slot& slot : slots_.all) {
      if (std::ranges::count(inputs_.guessed, slot.info.name) == 0) continue;
      const bool count = is_integer(slot.info.dtype) && element_count(slot.info.shape) == 1;
      if (is_setting(slots_.declared[place_of(slot)]) && (any_data || count)) {
        guesses.push_back(fmt::format("'{}' as {:.6g}", slot.info.name,
                                      fmt::join(real_values(inputs_.tensors[place_of(slot)]), ",")));
      } else if (any_sample) {
        guesses.push_back(fmt::format("'{}' ({})", slot.info.name, type_text(slot.info)));
      }
    }
    if (guesses.empty()) return;
    inputs_.warnings.push_back(
        {Doubt::guessed_inputs,
         fmt::format("a guess may decide how much work the model does, and what it gives: "
                     "nndyno generated {}; set such an input with --fill NAME=VALUES or --input NAME=FILE",
                     some_of(guesses))});
  }

  Slots slots_;
  const InputHints& hints_;
  Inputs inputs_;
  std::vector<std::string> default_dims_;
  std::vector<std::string> default_shapes_;
  bool left_at_default_ = false;
};

}  // namespace

Inputs complete_inputs(Slots slots, const InputHints& hints) { return Completion(std::move(slots), hints).run(); }

}  // namespace nndyno
