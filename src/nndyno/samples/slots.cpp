#include "nndyno/samples/slots.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/fit.h"

namespace nndyno {

Slots::Slots(const std::vector<TensorInfo>& inputs, const InputOptions& options, bool other_models)
    : declared(inputs), other_models_(other_models) {
  std::set<std::string> names;
  for (const TensorInfo& info : declared) {
    all.push_back({info});
    names.insert(info.dim_names.begin(), info.dim_names.end());
  }
  names.erase("");
  for (const auto& [name, size] : options.dims) {
    if (!names.contains(name))
      refuse("--dim", "unknown dimension '" + name + "'", name_advice(name, {names.begin(), names.end()}));
    bind_dim(name, size);
  }
  for (const auto& [name, shape] : options.shapes) {
    Slot* slot = find("--shape", name);
    if (slot == nullptr) continue;
    check_shape(slot->info, shape, "--shape");
    settle(*slot, shape);
  }
}

Slot* Slots::find(std::string_view flag, const std::string& name) {
  if (const auto at = input_named(name, declared)) return &all[*at];
  const std::vector<std::string> names = names_of(declared);
  refuse(flag, name.empty() ? "write NAME= first" : fmt::format("unknown input '{}'", name),
         name.empty() ? "valid: " + some_of(names, 20) : name_advice(name, names));
  return nullptr;
}

Slot* Slots::next_free(const std::string& source, const std::function<bool(const TensorInfo&)>& suits) {
  for (const bool any : {false, true}) {
    const auto free =
        std::ranges::find_if(all, [&](const Slot& slot) { return !slot.given && (any || suits(slot.info)); });
    if (free != all.end()) return &*free;
  }
  refuse("--input", fmt::format("no input is left for {}", source), fmt::format("the model has {}", all.size()));
  return nullptr;
}

void Slots::give(Slot& slot, Prepared prepared) {
  if (slot.given) throw bad_input(fmt::format("--input gives '{}' twice", slot.info.name));
  settle(slot, prepared.tensor.info.shape);
  slot.given = std::move(prepared);
}

void Slots::set_fill(const std::string& name, const std::string& fill) {
  Slot* slot = find("--fill", name);
  if (slot == nullptr) return;
  if (slot->given) throw bad_input(fmt::format("input '{}' has both --input and --fill", slot->info.name));
  slot->fill = fill;
}

void Slots::share_dimensions() {
  for (const auto& [name, size] : shared_dims_) bind_dim(name, size);
}

std::vector<TensorInfo> Slots::infos() const {
  std::vector<TensorInfo> infos(all.size());
  std::ranges::transform(all, infos.begin(), &Slot::info);
  return infos;
}

void Slots::refuse(std::string_view flag, const std::string& problem, const std::string& advice) {
  const std::string unused = fmt::format("{}: {}", flag, problem);
  const std::string message = advice.empty() ? unused : unused + "; " + advice;
  if (!other_models_) throw bad_input(message);
  warnings.emplace_back(Doubt::unused_option, message).unused = unused;
}

void Slots::settle(Slot& slot, const Shape& shape) {
  for (std::size_t i = 0; i < std::min(slot.info.dim_names.size(), shape.size()); ++i) {
    if (!slot.info.dim_names[i].empty()) shared_dims_.emplace(slot.info.dim_names[i], shape[i]);
  }
  slot.info.shape = shape;
  slot.info.unknown_rank = slot.info.bounded = false;
}

void Slots::bind_dim(const std::string& name, std::int64_t size) {
  for (Slot& slot : all) {
    for (std::size_t i = 0; i < slot.info.dim_names.size(); ++i) {
      if (slot.info.dim_names[i] == name && slot.info.shape[i] < 0) slot.info.shape[i] = size;
    }
  }
}

std::vector<TensorInfo> shaped_inputs(const std::vector<TensorInfo>& declared, const InputOptions& options) {
  return Slots(declared, options, false).infos();
}

}  // namespace nndyno
