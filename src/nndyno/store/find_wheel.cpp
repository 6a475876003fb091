#include "nndyno/store/find_wheel.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/store/home.h"
#include "nndyno/store/pip_config.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

// A page of links to wheels.
struct Listing {
  std::string html;
  std::string url;     // against which they are resolved
  std::string origin;  // which alone gets the login
  std::optional<UrlLogin> login;
};

std::string link_to(const std::string& url) { return "<a href=\"" + url + "\"></a>"; }

// As in a wheel's name.
std::string plain_package(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == '-' || c == '.'; }, '_');
  return lowercase(name);
}

class WheelSearch {
 public:
  WheelSearch(const RuntimeSpec& spec, const std::string& package, Path file, const Connection& connection,
              const Observer& observer)
      : spec_(spec), package_(package), file_(std::move(file)), connection_(connection), observer_(observer) {}

  FoundWheel on_index(const std::string& index) const {
    return newest_in(page_at(index + (index.ends_with('/') ? "" : "/") + package_ + "/"));
  }

  FoundWheel among_links(const std::string& place) const { return newest_in(links_at(place)); }

 private:
  Listing page_at(std::string url) const {
    const auto login = take_login(url);
    const std::string what = "the list of " + package_ + " releases";
    const Reply reply = download_page({url, what, {"Accept: text/html"}, login, connection_}, file_, observer_);
    const std::string html(FileBytes(file_).text());
    if (html.find(".whl") == std::string::npos && html.find(".tar.gz") == std::string::npos) {
      throw Error(ErrorKind::failed,
                  fmt::format("cannot download {}: what came is a web page that lists no files, such as "
                              "a proxy sends; check the network, and pip's index-url",
                              what));
    }
    return {html, reply.url, url, login};
  }

  Listing links_at(std::string place) const {
    constexpr std::string_view kFile = "file://";
    const bool far = place.find("://") != std::string::npos && !place.starts_with(kFile);
    if (far && !place.ends_with(".whl")) return page_at(place);
    if (far) {
      const auto login = take_login(place);
      return {link_to(place), place, place, login};
    }
    const Path path =
        fs::absolute(place.starts_with(kFile) ? Path(url_unescaped(place.substr(kFile.size()))) : with_home(place));
    if (!fs::exists(path)) throw bad_input("pip's find-links names " + place + ", which does not exist");
    Listing listing{.url = file_url(path)};
    if (!fs::is_directory(path)) {
      listing.html = path.extension() == ".whl" ? link_to(listing.url) : std::string(FileBytes(path).text());
      return listing;
    }
    for (const Path& file : fs::directory_iterator(path)) listing.html += link_to(file_url(file));
    return listing;
  }

  FoundWheel newest_in(const Listing& listing) const {
    const std::string wanted = spec_.version.value();
    std::optional<Wheel> newest;
    std::vector<std::string> versions;
    for (const Wheel& wheel : wheels_on_page(listing.html, spec_.platform, wanted)) {
      if (plain_package(split(wheel.file_name, '-').front()) != plain_package(package_)) continue;
      if (version_matches(wheel.version, wanted)) newest = wheel;
      if (versions.empty() || versions.back() != wheel.version) versions.push_back(wheel.version);
    }
    if (!newest) {
      const bool android = spec_.platform.android();
      throw bad_input(fmt::format("{} has no release {} for {} {}; it has: {}", android ? package_ : spec_.name, wanted,
                                  spec_.platform.architecture, android ? "Android" : "Linux",
                                  versions.empty() ? "none" : join(versions)));
    }
    const std::string url = resolve_url(listing.url, newest->link);
    return {*newest,
            {url, newest->file_name, {}, same_origin(url, listing.origin) ? listing.login : std::nullopt, connection_}};
  }

  const RuntimeSpec& spec_;
  const std::string& package_;
  Path file_;
  const Connection& connection_;
  const Observer& observer_;
};

}  // namespace

FoundWheel find_wheel(const RuntimeSpec& spec, const std::string& package, const Path& scratch, Duration timeout,
                      const Observer& observer) {
  PipConfig config = read_pip_config();
  config.connection.timeout = timeout;
  const WheelSearch search(spec, package, scratch / "index", config.connection, observer);
  std::optional<Error> first;
  const auto look = [&](const std::vector<std::string>& places, auto find) -> std::optional<FoundWheel> {
    first.reset();
    for (const std::string& place : places) {
      try {
        return (search.*find)(place);
      } catch (const Error& error) {
        if (error.ends_run()) throw;
        if (!first) first = error;
      }
    }
    return std::nullopt;
  };
  if (const auto found = look(config.links, &WheelSearch::among_links)) return *found;
  if (config.indexes.empty()) {
    throw bad_input(fmt::format("pip's no-index is set, so put a wheel of {} {} in a folder of its find-links{}",
                                package, spec.version.value(), first ? fmt::format(" ({})", first->what()) : ""));
  }
  if (const auto found = look(config.indexes, &WheelSearch::on_index)) return *found;
  throw Error(first.value());
}

}  // namespace nndyno
