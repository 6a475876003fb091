#include "nndyno/device/options.h"

#include "nndyno/core/text.h"

namespace nndyno {

std::vector<std::int32_t> parse_cpu_list(std::string_view text) {
  constexpr int kMostCpus = 1024;
  std::vector<std::int32_t> cpus;
  for (const std::string& part : split(text, ',')) {
    const auto ends = split(part, '-');
    const auto first = parse_integer(trim(ends.front()));
    const auto last = parse_integer(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last || *last >= kMostCpus) {
      throw bad_input("'" + std::string(text) + "' is not a list of CPUs; write big, little, or one like 0,2-3");
    }
    for (auto cpu = *first; cpu <= *last; ++cpu) cpus.push_back(static_cast<std::int32_t>(cpu));
    if (cpus.size() > kMostCpus) throw bad_input("a list of CPUs names at most 1024");
  }
  return cpus;
}

}  // namespace nndyno
