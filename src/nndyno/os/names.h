// What this system calls things. It stands alone, since llama.cpp's adapter is compiled with it on the user's machine.
#pragma once

#include <array>
#include <filesystem>
#include <string>

namespace nndyno {

inline constexpr const char* kLibrarySuffix = ".so";
inline constexpr const char* kNullDevice = "/dev/null";
inline constexpr const char* kCpuInfoFile = "/proc/cpuinfo";
inline constexpr const char* kNvidiaVersionFile = "/sys/module/nvidia/version";

// The variables that list folders of libraries, each with its separator. Qualcomm's backend finds DSP code by the
// second.
inline constexpr std::array kLoaderPaths{std::pair{"LD_LIBRARY_PATH", ":"}, std::pair{"ADSP_LIBRARY_PATH", ";"}};

inline std::string library_file(const std::string& name) { return "lib" + name + kLibrarySuffix; }
// With an empty version, how the name of every version begins.
inline std::string library_file(const std::string& name, const std::string& version) {
  return library_file(name) + "." + version;
}

inline bool is_library(const std::filesystem::path& file) {
  const std::string name = file.filename();
  return name.ends_with(".so") || name.find(".so.") != std::string::npos;
}

}  // namespace nndyno
