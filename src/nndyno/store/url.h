#pragma once

#include <optional>
#include <string>

namespace nndyno {

struct UrlLogin {
  std::string user;
  std::string password;
};

// Takes USER:PASSWORD@ out of a URL, which can then be printed.
std::optional<UrlLogin> take_login(std::string& url);

// Whether the scheme, the host and the port are the same.
bool same_origin(const std::string& a, const std::string& b);

// Whether the URL is on this HOST or HOST:PORT.
bool is_on_host(const std::string& url, const std::string& host);

// Where a link on the page at `base` leads.
std::string resolve_url(const std::string& base, const std::string& link);

std::string file_url(const std::string& absolute_path);
std::string url_escaped(const std::string& text);
std::string url_unescaped(const std::string& text);

}  // namespace nndyno
