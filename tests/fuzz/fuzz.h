#pragma once

#include <map>
#include <random>

#include "nndyno/os/file.h"

namespace nndyno::fuzz {

using Seeds = std::vector<std::string>;

// `read` may throw nndyno::Error. Anything else that it throws is a finding, as is a crash.
struct Fuzzer {
  void (*read)(const std::string& input);
  Seeds (*seeds)();
};

inline std::map<std::string, Fuzzer>& fuzzers() {
  static std::map<std::string, Fuzzer> all;
  return all;
}

struct Register {
  Register(const std::string& name, Fuzzer fuzzer) { fuzzers()[name] = fuzzer; }
};

// False if the input was refused.
bool accepts(const Fuzzer& fuzzer, const std::string& input);

inline void must(bool hold, const char* what) {
  if (!hold) throw std::logic_error(what);
}

// A small change: to one value if the input is JSON, which few changes of a byte leave it, or else to its bytes.
std::string mutated(std::string input, std::mt19937& random);

// Writes a file in a folder that lasts as long as the process.
Path saved(const std::string& name, std::string_view content);

// The content of a file in tests/, or of each in a folder there.
Seeds files_in(const Path& path);

inline ByteView bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }
inline std::string string_of(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

}  // namespace nndyno::fuzz
