#include "nndyno/store/url.h"

#include <array>

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"
#include "nndyno/store/curl_owned.h"

namespace nndyno {
namespace {

std::optional<std::string> part_of_url(std::initializer_list<std::string> links, CURLUPart part, unsigned flags = 0) {
  const CurlOwned<CURLU, curl_url_cleanup> url(curl_url());
  for (const std::string& link : links) {
    if (curl_url_set(url.get(), CURLUPART_URL, link.c_str(), 0) != CURLUE_OK) return std::nullopt;
  }
  char* text = nullptr;
  if (curl_url_get(url.get(), part, &text, flags) != CURLUE_OK) return std::nullopt;
  return CurlOwned<char, curl_free>(text).get();
}

}  // namespace

// Not left to libcurl, which refuses the bare @ that pip allows in a login.
std::optional<UrlLogin> take_login(std::string& url) {
  const std::size_t start = url.find("://") == std::string::npos ? 0 : url.find("://") + 3;
  const std::size_t at = url.rfind('@', url.find('/', start));
  if (at == std::string::npos || at < start) return std::nullopt;
  const std::string login = url.substr(start, at - start);
  url.erase(start, login.size() + 1);
  const std::size_t colon = login.find(':');
  return UrlLogin{url_unescaped(login.substr(0, colon)),
                  colon == std::string::npos ? "" : url_unescaped(login.substr(colon + 1))};
}

bool same_origin(const std::string& a, const std::string& b) {
  return std::ranges::all_of(std::array{CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT}, [&](auto part) {
    const auto ours = part_of_url({a}, part, CURLU_DEFAULT_PORT);
    const auto theirs = part_of_url({b}, part, CURLU_DEFAULT_PORT);
    return ours && theirs && lowercase(*ours) == lowercase(*theirs);
  });
}

bool is_on_host(const std::string& url, const std::string& host) {
  const std::string name = lowercase(part_of_url({url}, CURLUPART_HOST).value_or(""));
  const std::string port = part_of_url({url}, CURLUPART_PORT, CURLU_DEFAULT_PORT).value_or("");
  return lowercase(host) == name || lowercase(host) == name + ":" + port;
}

std::string file_url(const std::string& absolute_path) {
  std::vector<std::string> parts = split(absolute_path, '/');
  std::ranges::transform(parts, parts.begin(), url_escaped);
  return "file://" + join(parts, "/");
}

std::string resolve_url(const std::string& base, const std::string& link) {
  if (const auto whole = part_of_url({base, link}, CURLUPART_URL)) return *whole;
  throw Error(ErrorKind::failed, "the package index gave a link that is not valid; check its address");
}

std::string url_escaped(const std::string& text) {
  return CurlOwned<char, curl_free>(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size()))).get();
}

std::string url_unescaped(const std::string& text) {
  return CurlOwned<char, curl_free>(curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), nullptr))
      .get();
}

}  // namespace nndyno
