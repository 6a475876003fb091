#include "nndyno/store/aar.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/store/home.h"
#include "nndyno/store/sha256.h"
#include "nndyno/store/zip.h"

namespace nndyno {

Path unpack_aar(const Path& archive, const Platform& platform, const Observer& observer) {
  if (!platform.android()) {
    throw bad_input(fmt::format("{} holds libraries for Android, and the device is {}; add --device adb",
                                archive.string(), platform.name()));
  }
  const std::string abi = platform.architecture == "aarch64" ? "arm64-v8a" : platform.architecture;
  const Path home = cache_home() / "archives";
  Path folder = home / (sha256_of(archive) + "-" + abi);
  const Descriptor lock = lock_exclusively(home / "lock", "another nndyno to unpack an archive", observer);
  if (std::filesystem::exists(folder)) return folder;

  const ZipFile zip(archive);
  const TemporaryDirectory partial(home);
  std::set<std::string> abis;
  for (const std::string& name : zip.file_names()) {
    const auto parts = split(name, '/');
    if (parts.size() != 3 || parts[0] != "jni" || !name.ends_with(".so")) continue;
    abis.insert(parts[1]);
    if (parts[1] == abi) write_file(partial.path() / parts[2], zip.read(name));
  }
  if (!abis.contains(abi)) {
    throw bad_input(fmt::format("{} holds no library in jni/{}{}{}", archive.string(), abi,
                                abis.empty() ? "" : "; it has: ", fmt::join(abis, ", ")));
  }
  std::filesystem::rename(partial.path(), folder);
  return folder;
}

}  // namespace nndyno
