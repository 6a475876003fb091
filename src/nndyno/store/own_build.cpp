#include "nndyno/store/own_build.h"

#include <fmt/format.h>

#include <array>

#include "nndyno/core/text.h"
#include "nndyno/os/names.h"
#include "nndyno/os/process.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/home.h"
#include "nndyno/store/sha256.h"

namespace nndyno {
namespace {

Path own_folder(const std::string& name, const Platform& platform) {
  return cache_home() / "runtimes" / (platform.android() ? platform.name() : platform.architecture) / name;
}

// The libraries may lie in lib/ of an installation, or in build/bin/ of a checkout.
Path header_folder(const Path& libraries, const std::string& header) {
  for (const char* above : {"..", "../.."}) {
    for (const char* folder : {"include", "ggml/include"}) {
      if (std::filesystem::exists(libraries / above / folder / header))
        return (libraries / above / folder).lexically_normal();
    }
  }
  throw bad_input(fmt::format("no include/{} was found above {}; name llama.cpp's checkout, or where it is installed",
                              header, libraries.string()));
}

void run_compiler(const std::vector<std::string>& command, const Observer& observer) {
  using namespace std::chrono_literals;
  Process compiler(command, {}, observer);
  for (std::array<std::byte, 1> printed{}; compiler.read(printed, Clock::now() + 10min) == Channel::Transfer::done;) {
  }
  if (compiler.kill(10s).exit_code == 0) return;
  throw bad_input(std::string(trim(compiler.stderr_tail())));
}

}  // namespace

Path adapter_for_build(const Path& build, const Platform& platform, const Observer& observer) {
  namespace fs = std::filesystem;
  const KnownRuntime& known = known_runtime("llama.cpp");
  if (!fs::exists(build)) throw bad_input(fmt::format("the runtime {} does not exist", build.string()));
  const auto library = fs::is_directory(build) ? find_library(known, build) : build;
  if (!library)
    throw bad_input(fmt::format("{} holds no {}; build llama.cpp with -DBUILD_SHARED_LIBS=ON", build.string(),
                                known.libraries.front()));
  const Path libraries = fs::canonical(*library).parent_path();
  const Path llama = header_folder(libraries, "llama.h");
  const Path ggml = header_folder(libraries, "ggml.h");
  // The adapter names its libraries as those do themselves.
  std::string identity = sha256_of_all({llama / "llama.h", ggml / "ggml.h", ggml / "ggml-backend.h"}) +
                         fs::canonical(*library).filename().string();
  for (const auto& [name, text] : llamacpp_sources()) identity += text;
  const Path folder = own_folder(known.name, platform);
  Path adapter = folder / fmt::format("adapter-{:.16}{}", sha256_of_text(identity), kLibrarySuffix);
  if (fs::exists(adapter)) return adapter;

  const auto compiler = environment("CXX");
  if (!compiler && platform != host_platform())
    throw bad_input(
        fmt::format("llama.cpp's adapter has to be compiled for {}; name that compiler in CXX", platform.name()));
  const Descriptor lock = lock_exclusively(folder / "lock", "another nndyno to finish with " + known.name, observer);
  if (fs::exists(adapter)) return adapter;
  observer.notice(fmt::format("building the adapter for the llama.cpp in {}", libraries.string()));
  const TemporaryDirectory scratch(folder);
  for (const auto& [name, text] : llamacpp_sources()) {
    fs::create_directories((scratch.path() / name).parent_path());
    write_file(scratch.path() / name, text);
  }
  std::vector<std::string> command = split(compiler.value_or("c++"), ' ');
  command.insert(command.end(),
                 {"-std=c++20", "-O1", "-w", "-shared", "-fPIC", "-fvisibility=hidden", "-I", scratch.path(), "-I",
                  llama, "-I", ggml, scratch.path() / "adapter.cpp", "-o", scratch.path() / "built"});
  for (const char* name : {"llama", "ggml", "ggml-base"}) command.push_back(libraries / library_file(name));
  if (platform.android()) command.emplace_back("-static-libstdc++");
  try {
    run_compiler(command, observer);
  } catch (const Error& error) {
    if (error.ends_run()) throw;
    throw bad_input(
        fmt::format("llama.cpp's adapter could not be built; it needs a C++20 compiler as c++ or in CXX, and a build "
                    "of b9222 or later: {}",
                    error.what()));
  }
  fs::rename(scratch.path() / "built", adapter);
  return adapter;
}

std::optional<InstalledRuntime> chosen_build(const RuntimeSpec& spec) {
  const Path folder = own_folder(spec.name, spec.platform);
  std::error_code absent;
  const Path build = std::filesystem::read_symlink(folder / "chosen", absent);
  if (absent) return std::nullopt;
  return InstalledRuntime{spec.name, known_runtime(spec.name).version, folder.parent_path().filename(), build};
}

InstalledRuntime choose_build(const RuntimeSpec& spec, const Path& build, const Observer& observer) {
  adapter_for_build(build, spec.platform, observer);
  const Path link = own_folder(spec.name, spec.platform) / "chosen";
  std::filesystem::remove(link);
  std::filesystem::create_symlink(std::filesystem::canonical(build), link);
  return *chosen_build(spec);
}

InstalledRuntime forget_build(const RuntimeSpec& spec) {
  const auto chosen = chosen_build(spec);
  if (!chosen) throw bad_input(spec.name + " is not installed; `nndyno runtimes list` shows what is");
  std::filesystem::remove(own_folder(spec.name, spec.platform) / "chosen");
  return *chosen;
}

}  // namespace nndyno
