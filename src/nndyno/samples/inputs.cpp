#include "nndyno/samples/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/data/image/preprocess.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/generate.h"
#include "nndyno/samples/npy.h"

namespace nndyno {
namespace {

constexpr std::int64_t kDefaultSize = 1;

// One input, as the options narrow it down.
struct Slot {
  TensorInfo info;
  std::optional<Tensor> given;
  std::optional<std::string> fill;
};

class Builder {
 public:
  Builder(const std::vector<TensorInfo>& declared, bool other_models)
      : declared_(declared), other_models_(other_models) {
    for (const TensorInfo& info : declared) slots_.push_back({info});
  }

  void set_shapes(const InputOptions& options) {
    for (const auto& [name, size] : options.dims) set_dim(name, size);
    for (const auto& [name, shape] : options.shapes) set_shape(name, shape);
  }

  std::vector<TensorInfo> infos() const {
    std::vector<TensorInfo> infos(slots_.size());
    std::ranges::transform(slots_, infos.begin(), &Slot::info);
    return infos;
  }

  void set_dim(const std::string& name, std::int64_t size) {
    std::set<std::string> names;
    for (const TensorInfo& info : declared_) names.insert(info.dim_names.begin(), info.dim_names.end());
    names.erase("");
    if (!names.contains(name)) refuse("--dim", unknown_name("dimension", name, {names.begin(), names.end()}));
    bind_dim(name, size);
  }

  void set_shape(const std::string& name, const Shape& shape) {
    Slot* slot = find("--shape", name);
    if (slot == nullptr) return;
    check_shape(slot->info, shape, "--shape");
    settle(*slot, shape);
  }

  void set_fill(const std::string& name, const std::string& fill) {
    Slot* slot = find("--fill", name);
    if (slot == nullptr) return;
    if (slot->given) throw bad_input(fmt::format("input '{}' has both --input and --fill", slot->info.name));
    slot->fill = fill;
  }

  void read_file(const InputFile& file, const Preprocess& preprocess) {
    if (lowercase(Path(file.path).extension().string()) == ".npz") return read_archive(file);
    Slot* slot = file.name.empty() ? next_free(file.path) : find("--input", file.name);
    if (slot == nullptr) return;
    if (looks_like_image(file.path)) return give(*slot, image_tensor(read_image(file.path), preprocess, slot->info));
    if (!is_npy(FileBytes(file.path).bytes()) && !lowercase(file.path).ends_with(".npy"))
      return give(*slot, fit_raw(FileBytes(file.path).bytes(), slot->info, file.path));
    give(*slot, fit_array(read_npy(file.path), slot->info, file.path));
  }

  Inputs finish(std::uint64_t seed) && {
    for (const auto& [name, size] : shared_dims_) bind_dim(name, size);
    warn_of_defaults();
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      auto& [info, given, fill] = slots_[i];
      if (!given && (info.unknown_rank || !is_static(info.shape))) {
        if (std::exchange(info.unknown_rank, false)) info.shape = {kDefaultSize};
        std::ranges::replace_if(info.shape, [](std::int64_t size) { return size < 0; }, kDefaultSize);
      }
      inputs_.generated |= !given;
      inputs_.tensors.push_back(given ? std::move(*given) : generate_tensor(info, seed * 1000003 + i, fill));
    }
    return std::move(inputs_);
  }

 private:
  // A name that is a formula, such as "past + 1", can be set like any other.
  void warn_of_defaults() {
    std::vector<std::string> dims;
    std::vector<std::string> shapes;
    for (const auto& [info, given, fill] : slots_) {
      bool unnamed = info.unknown_rank;
      for (std::size_t i = 0; i < info.shape.size() && !given; ++i) {
        const std::string name = i < info.dim_names.size() ? info.dim_names[i] : "";
        unnamed |= info.shape[i] < 0 && name.empty();
        if (info.shape[i] < 0 && !name.empty() && std::ranges::count(dims, name) == 0) dims.push_back(name);
      }
      if (unnamed && !given) shapes.push_back(fmt::format("'{}' ({})", info.name, type_text(info)));
    }
    std::vector<std::string> advice;
    if (!dims.empty()) advice.push_back(fmt::format("set {} with --dim NAME=SIZE", some_of(dims, 8)));
    if (!shapes.empty()) advice.push_back(fmt::format("set {} with --shape NAME=SHAPE", some_of(shapes, 3)));
    if (advice.empty()) return;
    inputs_.warnings.push_back(
        {"default_shape", fmt::format("dynamic dimensions were left at {}; {}", kDefaultSize, join(advice, ", and "))});
  }

  void refuse(std::string_view flag, const std::string& problem) {
    const std::string message = fmt::format("{}: {}", flag, problem);
    if (!other_models_) throw bad_input(message);
    inputs_.warnings.push_back({"unused_option", message});
  }

  Slot* find(std::string_view flag, const std::string& name) {
    if (name.empty() && slots_.size() == 1) return slots_.data();
    if (const auto at = find_by_name({.name = name}, declared_)) return &slots_[*at];
    const auto position = parse_integer(name);
    if (position >= 0 && position < std::ssize(slots_)) return &slots_[*position];
    const std::vector<std::string> names = names_of(declared_);
    refuse(flag, name.empty() ? "write NAME= first; valid: " + some_of(names, 20) : unknown_name("input", name, names));
    return nullptr;
  }

  Slot* next_free(const std::string& path) {
    const auto free = std::ranges::find_if(slots_, [](const Slot& slot) { return !slot.given; });
    if (free != slots_.end()) return &*free;
    refuse("--input", fmt::format("no input is left for {}; the model has {}", path, slots_.size()));
    return nullptr;
  }

  void read_archive(const InputFile& file) {
    std::vector<Tensor> arrays = read_npz(file.path);
    for (Tensor& array : arrays) {
      const std::string key = array.info.name;
      const std::string source = fmt::format("{}: {}", file.path, key);
      if (!file.name.empty() && arrays.size() > 1 && key != file.name) continue;
      // numpy.savez calls the arrays that it is given without names arr_0, arr_1 and so on.
      const bool unnamed = key.starts_with("arr_") && !find_by_name(array.info, declared_);
      Slot* slot = find("--input " + file.path, !file.name.empty() ? file.name : unnamed ? key.substr(4) : key);
      if (slot != nullptr) give(*slot, fit_array(std::move(array), slot->info, source));
      if (!file.name.empty()) return;
    }
    if (!file.name.empty())
      throw bad_input(fmt::format("{} holds several arrays, and none named '{}'", file.path, file.name));
  }

  void give(Slot& slot, Tensor tensor) {
    if (slot.given) throw bad_input(fmt::format("--input gives '{}' twice", slot.info.name));
    settle(slot, tensor.info.shape);
    slot.given = std::move(tensor);
  }

  // A named dimension that gets its size from one input has that size in the others.
  void settle(Slot& slot, const Shape& shape) {
    for (std::size_t i = 0; i < slot.info.dim_names.size(); ++i) {
      if (!slot.info.dim_names[i].empty()) shared_dims_.emplace(slot.info.dim_names[i], shape[i]);
    }
    slot.info.shape = shape;
    slot.info.unknown_rank = slot.info.bounded = false;
  }

  void bind_dim(const std::string& name, std::int64_t size) {
    for (Slot& slot : slots_) {
      for (std::size_t i = 0; i < slot.info.dim_names.size(); ++i) {
        if (slot.info.dim_names[i] == name && slot.info.shape[i] < 0) slot.info.shape[i] = size;
      }
    }
  }

  const std::vector<TensorInfo>& declared_;
  bool other_models_;
  std::vector<Slot> slots_;
  std::map<std::string, std::int64_t> shared_dims_;
  Inputs inputs_;
};

}  // namespace

Inputs make_inputs(const std::vector<TensorInfo>& declared, const InputOptions& options, bool other_models) {
  Builder builder(declared, other_models);
  builder.set_shapes(options);
  for (const bool named : {true, false}) {
    for (const InputFile& file : options.files) {
      try {
        if (file.name.empty() != named) builder.read_file(file, preprocess_preset(options.preprocess));
      } catch (const std::bad_alloc&) {
        throw out_of_memory(file.path);
      }
    }
  }
  for (const auto& [name, fill] : options.fills) builder.set_fill(name, fill);
  return std::move(builder).finish(options.seed);
}

std::vector<TensorInfo> shaped_inputs(const std::vector<TensorInfo>& declared, const InputOptions& options) {
  Builder builder(declared, false);
  builder.set_shapes(options);
  return builder.infos();
}

bool any_given(const InputOptions& options) {
  return !options.files.empty() || !options.shapes.empty() || !options.dims.empty() || !options.fills.empty();
}

}  // namespace nndyno
