#include "nndyno/store/find_wheel.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/store/pip_config.h"

namespace nndyno {
namespace {

FoundWheel find_on_index(std::string index, const RuntimeSpec& spec, const std::string& package, const Path& file,
                         const Connection& connection, const Observer& observer) {
  const std::string wanted = spec.version.value();
  const auto login = take_login(index);
  if (!index.ends_with('/')) index += '/';
  const std::string what = "the list of " + package + " releases";
  const Reply reply =
      download_page({index + package + "/", what, {"Accept: text/html"}, login, connection}, file, observer);
  const FileBytes page(file);
  const auto lists = [&](std::string_view ending) { return page.text().find(ending) != std::string_view::npos; };
  if (!lists(".whl") && !lists(".tar.gz")) {
    throw Error(ErrorKind::failed,
                fmt::format("cannot download {}: what came is a web page that lists no files, such as "
                            "a proxy sends; check the network, and pip's index-url",
                            what));
  }
  std::optional<Wheel> newest;
  std::vector<std::string> versions;
  for (const Wheel& wheel : wheels_on_page(page.text(), spec.platform, wanted)) {
    if (version_matches(wheel.version, wanted)) newest = wheel;
    if (versions.empty() || versions.back() != wheel.version) versions.push_back(wheel.version);
  }
  if (!newest) {
    throw bad_input(fmt::format("{} has no release {} for {} {}; it has: {}",
                                spec.platform.android() ? package : spec.name, wanted, spec.platform.architecture,
                                spec.platform.android() ? "Android" : "Linux",
                                versions.empty() ? "none" : join(versions)));
  }
  const std::string url = resolve_url(reply.url, newest->link);
  return {*newest, {url, newest->file_name, {}, same_origin(url, index) ? login : std::nullopt, connection}};
}

}  // namespace

FoundWheel find_wheel(const RuntimeSpec& spec, const std::string& package, const Path& scratch, Duration timeout,
                      const Observer& observer) {
  PipConfig config = read_pip_config();
  config.connection.timeout = timeout;
  std::optional<Error> first;
  for (const std::string& index : config.indexes) {
    try {
      return find_on_index(index, spec, package, scratch / "index", config.connection, observer);
    } catch (const Error& error) {
      if (error.ends_run()) throw;
      if (!first) first = error;
    }
  }
  throw Error(first.value());
}

}  // namespace nndyno
