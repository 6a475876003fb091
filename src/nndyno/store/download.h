#pragma once

#include <map>

#include "nndyno/core/error.h"
#include "nndyno/core/runtime.h"
#include "nndyno/os/file.h"
#include "nndyno/store/expected.h"
#include "nndyno/store/url.h"

namespace nndyno {

inline constexpr Duration kDownloadTimeout = std::chrono::minutes(5);  // a mirror is silent while it fetches a file

// How a server is reached.
struct Connection {
  Duration timeout = kDownloadTimeout;  // the longest that nothing may arrive, retries included
  std::optional<Path> certificates;     // a file or a folder, trusted beside those of SSL_CERT_FILE
  std::optional<Path> client_certificate;
  std::optional<std::string> proxy;
  std::vector<std::string> trusted_hosts;  // HOST or HOST:PORT, whose certificates are not checked
};

// Neither the login nor an Authorization header follows a redirect to another host.
struct Download {
  std::string url;
  std::string what;  // for progress and errors
  std::vector<std::string> headers;
  std::optional<UrlLogin> login;
  Connection connection;
  bool retries = true;
};

struct Reply {
  std::string url;                             // that answered
  std::map<std::string, std::string> headers;  // in lower case, with the hub's own from redirects on the way
};

// The server answered with an error.
struct Refusal : Error {
  Refusal(const Error& error, long code, Reply answer) : Error(error), status(code), reply(std::move(answer)) {}
  long status;
  Reply reply;
};

// The file of those that every download trusts. Throws if SSL_CERT_FILE names none.
Path usual_certificates();

// These throw bad_input if the server lacks or refuses it, and try again after a failure that may pass.

// Has no headers if the server does not answer such requests.
Reply download_headers(const Download& request, const Observer& observer);

Reply download_page(const Download& request, const Path& file, const Observer& observer);

// Returns only when `file` has no flaw. With a hash to check, it goes on from what `file` holds, and leaves a part
// there if it fails.
Reply download(const Download& request, const Expected& expected, const Path& file, const Observer& observer);

}  // namespace nndyno
