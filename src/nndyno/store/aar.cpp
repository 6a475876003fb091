#include "nndyno/store/aar.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>
#include <utility>

#include "nndyno/core/text.h"
#include "nndyno/os/names.h"
#include "nndyno/store/home.h"
#include "nndyno/store/sha256.h"
#include "nndyno/store/zip.h"

namespace nndyno {
namespace {

// `sources` has the archive of each library that the folder holds.
void unpack_libraries(const Path& archive, const std::string& abi, const Path& folder,
                      std::map<std::string, Path>& sources) {
  const ZipFile zip(archive);
  std::set<std::string> abis;
  for (const std::string& name : zip.file_names()) {
    const auto parts = split(name, '/');
    if (parts.size() != 3 || parts[0] != "jni" || !name.ends_with(kLibrarySuffix)) continue;
    abis.insert(parts[1]);
    if (parts[1] != abi) continue;
    const Bytes library = zip.read(name);
    if (const auto [source, fresh] = sources.try_emplace(parts[2], archive); fresh) {
      write_file(folder / parts[2], library);
    } else if (!std::ranges::equal(FileBytes(folder / parts[2]).bytes(), library)) {
      throw bad_input(
          fmt::format("{} and {} hold different builds of {}; put the libraries that you want in a "
                      "folder, and name that",
                      source->second.string(), archive.string(), parts[2]));
    }
  }
  if (!abis.contains(abi)) {
    throw bad_input(fmt::format("{} holds no library in jni/{}{}{}", archive.string(), abi,
                                abis.empty() ? "" : "; it has: ", fmt::join(abis, ", ")));
  }
}

}  // namespace

std::vector<Path> archives_in(const std::string& path) {
  std::vector<Path> archives;
  std::string name;
  for (const std::string& part : split(path, '+')) {  // any other + is part of a name
    name += part;
    if (lowercase(name).ends_with(".aar")) {
      archives.emplace_back(std::exchange(name, {}));
    } else {
      name += '+';
    }
  }
  if (name.empty()) return archives;
  if (std::error_code absent; archives.empty() || std::filesystem::exists(path, absent)) return {};
  throw bad_input(path + ": only .aar files can be joined with +; put other libraries in one folder, and name that");
}

Path unpack_aars(const std::vector<Path>& archives, const Platform& platform, const Observer& observer) {
  for (const Path& archive : archives) {
    if (!std::filesystem::exists(archive)) throw bad_input("the runtime " + archive.string() + " does not exist");
  }
  if (!platform.android()) {
    throw bad_input(fmt::format("{} holds libraries for Android, and the device is {}; add --device adb",
                                archives.front().string(), platform.name()));
  }
  const Path home = cache_home() / "archives";
  Path folder = home / (sha256_of_all(archives) + "-" + platform.android_abi());
  const Descriptor lock = lock_exclusively(home / "lock", "another nndyno to unpack an archive", observer);
  if (std::filesystem::exists(folder)) return folder;

  const TemporaryDirectory partial(home);
  std::map<std::string, Path> sources;
  for (const Path& archive : archives) unpack_libraries(archive, platform.android_abi(), partial.path(), sources);
  std::filesystem::rename(partial.path(), folder);
  return folder;
}

}  // namespace nndyno
