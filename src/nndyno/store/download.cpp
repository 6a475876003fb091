#include "nndyno/store/download.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <cstdio>
#include <memory>

#include "nndyno/core/version.h"
#include "nndyno/store/home.h"
#include "nndyno/store/installation.h"

namespace nndyno {
namespace {

template <class T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { Free(pointer); })>;

struct Watch {
  const Download& request;
  const Observer& observer;
};

int on_progress(void* context, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  const Watch& watch = *static_cast<Watch*>(context);
  if (total > 0)
    watch.observer.progress("downloading " + watch.request.what,
                            static_cast<double>(done) / static_cast<double>(total));
  return watch.observer.interrupted() ? 1 : 0;
}

void transfer(CURL* curl, const Download& request, const Path& file, const Observer& observer) {
  const Owned<std::FILE, std::fclose> out(std::fopen(file.c_str(), "wbe"));
  if (!out) throw file_error(file, "write");
  Owned<curl_slist, curl_slist_free_all> headers;
  for (const std::string& header : request.headers) headers.reset(curl_slist_append(headers.release(), header.c_str()));
  Watch watch{request, observer};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("nndyno/{}", version()).c_str());
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                   300L);  // a mirror is silent while it fetches a file for the first time
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, out.get());
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &watch);
  // A package that brings its own libcurl brings certificates too.
  const Path certificates = environment("SSL_CERT_FILE").value_or(support_folder() / "host/cacert.pem");
  if (std::filesystem::exists(certificates)) curl_easy_setopt(curl, CURLOPT_CAINFO, certificates.c_str());

  const CURLcode code = curl_easy_perform(curl);
  observer.throw_if_interrupted();
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (code == CURLE_HTTP_RETURNED_ERROR) {
    const bool refused = status >= 401 && status <= 404;
    throw Error(refused ? ErrorKind::bad_input : ErrorKind::failed,
                fmt::format("cannot download {}: the server answered HTTP {}", request.what, status));
  }
  if (code != CURLE_OK) {
    throw Error(ErrorKind::failed, fmt::format("cannot download {}: {}; check the network and try again", request.what,
                                               curl_easy_strerror(code)));
  }
  if (std::fflush(out.get()) != 0) throw file_error(file, "write");
}

}  // namespace

std::string download(const Download& request, const Path& file, const Observer& observer) {
  const Owned<CURL, curl_easy_cleanup> curl(curl_easy_init());
  try {
    transfer(curl.get(), request, file, observer);
  } catch (const Error&) {
    std::remove(file.c_str());
    throw;
  }
  const char* answered = nullptr;
  curl_easy_getinfo(curl.get(), CURLINFO_EFFECTIVE_URL, &answered);
  return answered;
}

std::string resolve_url(const std::string& base, const std::string& link) {
  const Owned<CURLU, curl_url_cleanup> url(curl_url());
  char* whole = nullptr;
  if (curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0) != CURLUE_OK ||
      curl_url_set(url.get(), CURLUPART_URL, link.c_str(), 0) != CURLUE_OK ||
      curl_url_get(url.get(), CURLUPART_URL, &whole, 0) != CURLUE_OK) {
    throw Error(ErrorKind::failed, "'" + link + "' is not a valid link");
  }
  return Owned<char, curl_free>(whole).get();
}

std::string url_escaped(const std::string& text) {
  return Owned<char, curl_free>(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size()))).get();
}

}  // namespace nndyno
