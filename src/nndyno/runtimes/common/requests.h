// What every adapter does with a request before its runtime sees it.
#pragma once

#include "nndyno/adapter/implement.h"
#include "nndyno/os/file.h"

namespace nndyno::runtimes {

std::vector<std::string> names_of(const std::vector<Choice>& choices);

// The accelerator that the request names, in lower case, or else the first of `present`. A name in `known` but not in
// `present` is unsupported by `runtime`; any other is a slip.
std::string chosen_accelerator(const adapter::LoadRequest& request, const std::vector<std::string>& present,
                               const std::vector<std::string>& known = {}, const std::string& runtime = "");

// Throws unless `given` has one whole tensor of the right type for each of `wanted`.
void check_inputs(adapter::Inputs given, const std::vector<TensorInfo>& wanted, bool takes_composites = false);

// The files that an option lists, with colons between. Throws if one does not exist.
std::vector<Path> files_in_option(const adapter::LoadRequest& request, const std::string& key);

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> phrases);

// How much an accelerator took, given whether it took anything and whether it left anything.
inline Delegation delegation_of(bool took_some, bool left_some) {
  if (!left_some) return Delegation::full;
  return took_some ? Delegation::partial : Delegation::none;
}

// Translates between a runtime's element types and ours, by a table of pairs.
template <class Code, std::size_t N>
DType dtype_in(const std::pair<Code, DType> (&table)[N], Code code) {
  const auto* found = std::ranges::find(table, code, &std::pair<Code, DType>::first);
  return found == std::end(table) ? DType::other : found->second;
}

template <class Code, std::size_t N>
Code code_in(const std::pair<Code, DType> (&table)[N], DType dtype) {
  const auto* found = std::ranges::find(table, dtype, &std::pair<Code, DType>::second);
  if (found == std::end(table)) throw Error(ErrorKind::unsupported, "it takes no " + std::string(name_of(dtype)));
  return found->first;
}

}  // namespace nndyno::runtimes
