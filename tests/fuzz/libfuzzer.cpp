// What libFuzzer calls. $NNDYNO_FUZZER names the fuzzer, whose seeds are written to the folder corpus/; without it,
// the names are listed.
#include <cstdio>
#include <cstdlib>

#include "fuzz/fuzz.h"

namespace {
const nndyno::fuzz::Fuzzer* chosen = nullptr;
}

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const auto& all = nndyno::fuzz::fuzzers();
  const char* name = std::getenv("NNDYNO_FUZZER");
  if (name == nullptr || !all.contains(name)) {
    if (name != nullptr) std::printf("there is no fuzzer '%s'; there are:\n", name);
    for (const auto& [known, fuzzer] : all) std::puts(known.c_str());
    std::exit(name == nullptr ? 0 : 2);
  }
  chosen = &all.at(name);
  int count = 0;
  for (const std::string& seed : chosen->seeds()) nndyno::write_file("corpus/seed-" + std::to_string(count++), seed);
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  nndyno::fuzz::accepts(*chosen, {data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  const bool json = size > 0 && (data[0] == '{' || data[0] == '[');
  if (!json || seed % 4 == 0) return LLVMFuzzerMutate(data, size, room);
  std::mt19937 random(seed);
  return nndyno::fuzz::mutated({data, size}, random).copy(data, room);
}
}
