#include "nndyno/device/remote/missing_worker.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/store/installation.h"

namespace nndyno::remote {

std::string missing_worker(const Platform& platform) {
  constexpr std::string_view kNdk = "android-ndk-r27c";
  const Path folder = support_folder();
  const std::string name = parse_platform(platform.name()).name();
  std::string text = fmt::format("there is no worker in {}", (folder / name).string());
  if (const Path log = folder / (name + ".log"); std::filesystem::exists(log))
    text += fmt::format(", since its build failed, as {} tells", log.string());
  const std::string build = fmt::format("{} cross {} {}", for_shell(worker_source() / "dev"), name, for_shell(folder));
  if (!platform.android()) return fmt::format("{}; add it with `{}`", text, build);
  return fmt::format(
      "{0}. To get the Android NDK, which needs an x86-64 machine, and add the worker, run "
      "`curl -fLO https://dl.google.com/android/repository/{1}-linux.zip && unzip -qn {1}-linux.zip && "
      "ANDROID_NDK_HOME=$PWD/{1} {2}`",
      text, kNdk, build);
}

}  // namespace nndyno::remote
