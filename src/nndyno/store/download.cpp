#include "nndyno/store/download.h"

#include <fmt/format.h>

#include <cstring>
#include <thread>

#include "nndyno/core/duration.h"
#include "nndyno/core/runtime.h"
#include "nndyno/core/text.h"
#include "nndyno/os/files.h"
#include "nndyno/store/curl_owned.h"
#include "nndyno/store/home.h"
#include "nndyno/store/installation.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int kRetries = 5;             // in a row that bring nothing new, as in pip and the hub's client
constexpr int kRetriesUnreachable = 2;  // so that a machine with no network says so soon

Error cannot_download(const Download& request, std::string_view cause, ErrorKind kind = ErrorKind::failed) {
  return {kind, fmt::format("cannot download {}: {}", request.what, cause)};
}

// All that are trusted, or none to leave that to libcurl.
std::string trusted_certificates(const Connection& connection) {
  std::string text;
  for (const Path& file : {usual_certificates(), connection.certificates.value_or("")}) {
    if (fs::is_regular_file(file)) text += std::string(FileBytes(file).text()) + "\n";
  }
  return text;
}

// One request. With no file, for the headers alone.
class Exchange {
 public:
  Exchange(const Download& request, const Path* file, Clock::time_point deadline, const Observer& observer)
      : request_(request), file_(file), deadline_(deadline), observer_(observer) {
    connect();
    if (file != nullptr) {
      out_ = open_to_write(*file, Existing::append);
      if (!out_) throw disk_error(errno);
      start_ = fs::file_size(*file);
      if (start_ > 0) set(CURLOPT_RANGE, fmt::format("{}-", start_).c_str());
    }
    set(CURLOPT_NOBODY, file == nullptr ? 1L : 0L);
    perform();
    observer.throw_if_interrupted();
    if (disk_errno_ != 0) throw disk_error(disk_errno_);
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    const char* answered = nullptr;
    curl_easy_getinfo(curl_.get(), CURLINFO_EFFECTIVE_URL, &answered);
    if (answered != nullptr) reply.url = answered;
    if (file == nullptr && reply.headers.contains("x-linked-etag")) code = CURLE_OK;
  }

  bool unreachable() const {
    return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_COULDNT_CONNECT;
  }
  bool silent() const { return code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_OPERATION_TIMEDOUT; }

  bool may_pass() const {
    const auto among = [](auto value, auto... values) { return ((value == values) || ...); };
    if (code == CURLE_HTTP_RETURNED_ERROR) return among(status, 408, 429, 500, 502, 503, 504);
    return unreachable() || silent() ||
           among(code, CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING, CURLE_SEND_ERROR, CURLE_RECV_ERROR, CURLE_HTTP2,
                 CURLE_HTTP2_STREAM, CURLE_SSL_CONNECT_ERROR);
  }

  // The hub says when its limit ends as RateLimit: "api";r=0;t=55.
  Duration asked_pause() const {
    const auto header = [&](const char* key) { return reply.headers.contains(key) ? reply.headers.at(key) : ""; };
    std::int64_t seconds = parse_integer(header("retry-after")).value_or(0);
    for (const std::string& part : split(status == 429 ? header("ratelimit") : "", ';')) {
      if (trim(part).starts_with("t=")) seconds = std::max(seconds, parse_integer(trim(part).substr(2)).value_or(0));
    }
    return std::chrono::seconds(std::clamp<std::int64_t>(seconds, 0, 1 << 20));
  }

  Error error() const {
    if (status == 429 && asked_pause() > 0s) {
      return cannot_download(request_, fmt::format("the server answered HTTP 429, and asks for a wait of {}",
                                                   duration_text(asked_pause())));
    }
    if (code == CURLE_HTTP_RETURNED_ERROR) {
      return cannot_download(request_, fmt::format("the server answered HTTP {}", status),
                             status >= 401 && status <= 404 ? ErrorKind::bad_input : ErrorKind::failed);
    }
    if (silent()) {
      return cannot_download(request_, fmt::format("nothing came for {}; check the network, or raise --timeout",
                                                   duration_text(request_.connection.timeout)));
    }
    const bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    return cannot_download(request_, fmt::format("{}; {}", curl_easy_strerror(code),
                                                 untrusted ? "set SSL_CERT_FILE to the certificates to trust"
                                                           : "check the network and try again"));
  }

  CURLcode code = CURLE_OK;
  long status = 0;
  Reply reply;

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(curl_.get(), option, value); }

  bool redirected() {
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    return status / 100 == 3 && reply.headers.contains("location");
  }

  // libcurl would extend one host's trust to wherever that redirects, so with any trusted host we follow them here.
  void perform() {
    constexpr int kMostRedirects = 30;
    const std::vector<std::string>& trusted = request_.connection.trusted_hosts;
    set(CURLOPT_FOLLOWLOCATION, trusted.empty() ? 1L : 0L);
    std::string url = request_.url;
    for (int redirects = 0; redirects < kMostRedirects; ++redirects) {
      const bool checked =
          std::ranges::none_of(trusted, [&](const std::string& host) { return is_on_host(url, host); });
      const bool logs_in = request_.login && (redirects == 0 || same_origin(url, request_.url));
      set(CURLOPT_URL, url.c_str());
      set(CURLOPT_SSL_VERIFYPEER, checked ? 1L : 0L);
      set(CURLOPT_SSL_VERIFYHOST, checked ? 2L : 0L);
      set(CURLOPT_USERNAME, logs_in ? request_.login->user.c_str() : nullptr);
      set(CURLOPT_PASSWORD, logs_in ? request_.login->password.c_str() : nullptr);
      code = curl_easy_perform(curl_.get());
      if (trusted.empty() || !redirected()) return;
      url = resolve_url(url, reply.headers.at("location"));
      set(CURLOPT_PROTOCOLS_STR, "http,https");
    }
    code = CURLE_TOO_MANY_REDIRECTS;
  }

  void connect() {
    const Connection& connection = request_.connection;
    for (const std::string& header : request_.headers) {
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, fmt::format("nndyno/{}", version()).c_str());
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(connection.timeout / 1ms) + 1);
    if (connection.proxy) set(CURLOPT_PROXY, connection.proxy->c_str());
    if (connection.client_certificate) set(CURLOPT_SSLCERT, connection.client_certificate->c_str());
    if (connection.certificates && fs::is_directory(*connection.certificates)) {
      set(CURLOPT_CAPATH, connection.certificates->c_str());
    }
    std::string certificates = trusted_certificates(connection);
    curl_blob blob{certificates.data(), certificates.size(), CURL_BLOB_COPY};
    if (!certificates.empty()) set(CURLOPT_CAINFO_BLOB, &blob);
    set(CURLOPT_HEADERFUNCTION, on_bytes<&Exchange::take_header>);
    set(CURLOPT_WRITEFUNCTION, on_bytes<&Exchange::take_body>);
    set(CURLOPT_XFERINFOFUNCTION, on_progress);
    for (const CURLoption data : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA}) set(data, this);
    set(CURLOPT_NOPROGRESS, 0L);
  }

  template <bool (Exchange::*Take)(std::string_view)>
  static std::size_t on_bytes(const char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    return (static_cast<Exchange*>(self)->*Take)({bytes, size}) ? size : 0;
  }

  static int on_progress(void* context, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    const Exchange& self = *static_cast<Exchange*>(context);
    const auto with_start = [&](curl_off_t bytes) { return static_cast<double>(self.start_ + bytes); };
    if (total > 0) self.observer_.progress("downloading " + self.request_.what, with_start(done) / with_start(total));
    return self.observer_.interrupted() || Clock::now() > self.deadline_ ? 1 : 0;
  }

  bool take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      std::erase_if(reply.headers, [](const auto& header) {
        return !header.first.starts_with("x-linked-") && header.first != "x-repo-commit";
      });
    } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      reply.headers[lowercase(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    // The hub's redirect says all, and the storage behind it may refuse such a request.
    return file_ != nullptr || !trim(line).empty() || !reply.headers.contains("x-linked-etag");
  }

  bool take_body(std::string_view bytes) {
    deadline_ = Clock::now() + request_.connection.timeout;
    if (redirected()) return true;  // its page is not the file
    const bool starts_over = start_ > 0 && !reply.headers.contains("content-range");
    if (starts_over) start_ = 0;
    if ((starts_over && !empty_file(out_)) || !write_all(out_.get(), std::as_bytes(std::span(bytes)))) {
      disk_errno_ = errno;
    }
    return disk_errno_ == 0;
  }

  Error disk_error(int cause) const {
    return cannot_download(request_,
                           fmt::format("cannot write in {}: {}; make room, or set NNDYNO_HOME to another folder",
                                       cache_home().string(), std::strerror(cause)));
  }

  const Download& request_;
  const Path* file_;
  Clock::time_point deadline_;
  const Observer& observer_;
  CurlOwned<curl_slist, curl_slist_free_all> headers_;
  CurlOwned<CURL, curl_easy_cleanup> curl_{curl_easy_init()};
  Descriptor out_;
  std::uint64_t start_ = 0;
  int disk_errno_ = 0;
};

// When to try again, and when to give up.
class Patience {
 public:
  Patience(const Download& request, const Observer& observer) : request_(request), observer_(observer) { renew(); }

  Clock::time_point deadline() const { return deadline_; }

  // Getting further than ever before earns a fresh start.
  void note(std::uint64_t bytes) {
    if (bytes > furthest_) renew();
    furthest_ = std::max(furthest_, bytes);
  }

  void wait_or_throw(const Exchange& failed, const Error& error) {
    const Duration pause = std::max<Duration>(250ms * (1 << failures_), failed.asked_pause());
    const auto until = Clock::now() + pause;
    const int most = failed.unreachable() ? kRetriesUnreachable : kRetries;
    if (!request_.retries || ++failures_ > most || until > deadline_) throw error;
    while (Clock::now() < until) {
      observer_.progress("waiting to try again for " + request_.what);
      observer_.throw_if_interrupted();
      std::this_thread::sleep_for(50ms);
    }
  }

  void wait_or_throw(const Exchange& failed) {
    if (!failed.may_pass() && failed.code == CURLE_HTTP_RETURNED_ERROR)
      throw Refusal(failed.error(), failed.status, failed.reply);
    if (!failed.may_pass()) throw failed.error();
    wait_or_throw(failed, failed.error());
  }

 private:
  void renew() {
    failures_ = 0;
    deadline_ = Clock::now() + request_.connection.timeout;
  }

  const Download& request_;
  const Observer& observer_;
  int failures_ = 0;
  std::uint64_t furthest_ = 0;
  Clock::time_point deadline_;
};

// Until the server has sent all that it means to, and at least `least_size`.
Reply transfer(const Download& request, const Path& file, bool resumes, std::uint64_t least_size,
               const Observer& observer) {
  for (Patience patience(request, observer);;) {
    if (!resumes) fs::remove(file);
    const bool had_part = fs::exists(file) && !fs::is_empty(file);
    if (had_part) patience.note(fs::file_size(file));
    const Exchange exchange(request, &file, patience.deadline(), observer);
    const std::uint64_t size = fs::file_size(file);
    patience.note(size);
    if (size == 0 && exchange.code != CURLE_OK) fs::remove(file);
    if (had_part && exchange.status == 416) return exchange.reply;  // there is no more
    if (exchange.code != CURLE_OK) {
      patience.wait_or_throw(exchange);
    } else if (size < least_size && !is_web_page(file)) {
      patience.wait_or_throw(
          exchange,
          cannot_download(
              request, fmt::format("only {} of its {} bytes came; check the network and try again", size, least_size)));
    } else {
      return exchange.reply;
    }
  }
}

}  // namespace

Path usual_certificates() {
  const auto named = environment("SSL_CERT_FILE");
  if (named && !fs::is_regular_file(*named)) {
    throw bad_input("SSL_CERT_FILE names " + *named + ", which is not a file; correct it or unset it");
  }
  return named.value_or(support_folder() / "host/cacert.pem");  // a package that brings libcurl brings these too
}

Reply download_headers(const Download& request, const Observer& observer) {
  for (Patience patience(request, observer);;) {
    const Exchange exchange(request, nullptr, patience.deadline(), observer);
    if (exchange.code == CURLE_OK) return exchange.reply;
    if (exchange.status == 405 || exchange.status == 501) return {exchange.reply.url};
    patience.wait_or_throw(exchange);
  }
}

Reply download_page(const Download& request, const Path& file, const Observer& observer) {
  return transfer(request, file, false, 0, observer);
}

Reply download(const Download& request, const Expected& expected, const Path& file, const Observer& observer) {
  // The second time from the start, since the flaw may lie in a part that came earlier.
  for (bool first = true;; first = false) {
    Reply reply = transfer(request, file, !expected.hash.empty(), expected.size.value_or(0), observer);
    const auto flaw = flaw_in(file, expected);
    if (!flaw) return reply;
    fs::remove(file);
    if (!first)
      throw cannot_download(request, "what came " + *flaw + ", and was not kept; check the network and try again");
  }
}

}  // namespace nndyno
