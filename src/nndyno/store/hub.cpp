#include "nndyno/store/hub.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/store/home.h"
#include "nndyno/store/sha256.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

struct HubFile {
  std::vector<std::string> repository;  // OWNER and REPO, after the kind unless it is a model
  std::string revision = "main";
  std::vector<std::string> path;
};

HubFile parse_hub_name(const std::string& name) {
  std::string_view text = std::string_view(name).substr(kHubPrefix.size());
  // Tidying hf://A as a path leaves one slash.
  for (int slashes = 0; slashes < 2 && text.starts_with('/'); ++slashes) text.remove_prefix(1);
  std::vector<std::string> parts = split(text, '/');
  const auto wrong = [&] {
    return bad_input(name + " does not name a file on Hugging Face; write hf:OWNER/REPO/FILE");
  };
  const auto take = [&] {
    if (parts.size() < 2) throw wrong();  // the last is the file's name
    std::string first = std::move(parts.front());
    parts.erase(parts.begin());
    return first;
  };
  HubFile file{.repository = {take()}};
  const std::string kind = file.repository.front();
  if (kind == "models") file.repository.clear();
  if (kind == "models" || kind == "datasets" || kind == "spaces") file.repository.push_back(take());
  const std::string repository = take();
  const std::size_t at = repository.find('@');
  file.repository.push_back(repository.substr(0, at));
  if (at != std::string::npos) file.revision = url_unescaped(repository.substr(at + 1));
  // Only these may be written with bare slashes, as in the hub's client.
  if (file.revision == "refs" && (parts.front() == "pr" || parts.front() == "convert")) {
    for (int more = 0; more < 2; ++more) file.revision += "/" + take();
  }
  file.path = parts;
  parts.insert(parts.end(), file.repository.begin(), file.repository.end());
  parts.push_back(file.revision);
  if (std::ranges::any_of(parts, [](const auto& part) { return part.empty() || part == ".."; })) throw wrong();
  return file;
}

bool is_switched_on(const char* variable) { return parse_bool(lowercase(environment(variable).value_or(""))) == true; }

std::optional<std::string> hub_token() {
  auto token = environment("HF_TOKEN");
  if (!token) token = environment("HUGGING_FACE_HUB_TOKEN");
  const std::string cache = environment("XDG_CACHE_HOME").value_or("~/.cache");
  const std::string home = environment("HF_HOME").value_or(cache + "/huggingface");
  if (!token) token = read_system_file(with_home(environment("HF_TOKEN_PATH").value_or(home + "/token")));
  std::erase_if(*token, [](char c) { return c == '\r' || c == '\n' || c == ' '; });
  return token->empty() || is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") ? std::nullopt : token;
}

Download hub_request(const std::vector<std::vector<std::string>>& route, const std::string& name, Duration timeout) {
  Download request{.url = environment("HF_ENDPOINT").value_or("https://huggingface.co"), .what = name};
  if (request.url.ends_with('/')) request.url.pop_back();
  for (const auto& parts : route) {
    for (const std::string& part : parts) request.url += "/" + url_escaped(part);
  }
  if (const auto token = hub_token()) request.headers.push_back("Authorization: Bearer " + *token);
  request.connection.timeout = timeout;
  return request;
}

std::string header_of(const Reply& reply, const char* key) {
  return reply.headers.contains(key) ? reply.headers.at(key) : "";
}

// A file in Git LFS has its SHA-256 for a tag, and any other its Git hash.
Expected hub_claims(const Reply& reply) {
  const auto header = [&](const char* key) { return header_of(reply, key); };
  const bool linked = reply.headers.contains("x-linked-etag");
  std::string tag = lowercase(header(linked ? "x-linked-etag" : "etag"));
  if (tag.starts_with("w/")) tag.erase(0, 2);
  std::erase(tag, '"');
  if ((tag.size() != 40 && tag.size() != 64) || tag.find_first_not_of("0123456789abcdef") != std::string::npos) {
    tag.clear();
  }
  if (tag.empty() && header("content-type").starts_with("text/html")) return {};  // not the hub, but a proxy
  const auto size = parse_integer(header(linked ? "x-linked-size" : "content-length"));
  return {tag, size > 0 ? std::optional<std::uint64_t>(*size) : std::nullopt};
}

// A file's place in the cache.
class CachedFile {
 public:
  explicit CachedFile(const HubFile& file)
      : repository_(cache_home() / "models" / join(file.repository, "/")),
        revision_(join(split(file.revision, '/'), "%2F")),
        name_(join(file.path, "/")) {}

  Path folder() const { return repository_ / "resolve" / revision_; }
  Path path() const { return folder() / name_; }
  Path partial() const { return repository_ / ("partial-" + key()); }
  Path lock() const { return repository_ / "lock"; }
  bool exists() const { return fs::is_regular_file(path()); }

  // That the revision's files are from. Empty until the hub has told, and again once their folder is deleted.
  std::string commit() const { return fs::exists(folder()) ? read_system_file(pin()) : ""; }
  void keep_to_commit(const Reply& reply) const {
    if (!commit().empty()) return;
    const std::string told = header_of(reply, "x-repo-commit");
    const bool is_hash = told.size() == 40 && told.find_first_not_of("0123456789abcdef") == std::string::npos;
    put(pin(), is_hash ? told : "");
    fs::create_directories(folder());
  }

  // It matched the hub's hash at that commit, and still has that size. Earlier releases checked nothing.
  bool is_checked() const { return exists() && read_system_file(record()) == stamp(); }
  void mark_checked() const { put(record(), stamp()); }

  bool was_absent() const { return read_system_file(record()) == kAbsent; }
  void mark_absent() const { put(record(), kAbsent); }

 private:
  static constexpr const char* kAbsent = "absent";

  static void put(const Path& file, const std::string& text) {
    fs::create_directories(file.parent_path());
    write_file(file, text);
  }

  std::string key() const { return sha256_of_text(revision_ + "/" + name_ + "@" + commit()); }
  Path pin() const { return repository_ / "commits" / revision_; }
  Path record() const { return repository_ / "checked" / key(); }
  std::string stamp() const { return std::to_string(fs::file_size(path())); }

  Path repository_;
  std::string revision_;
  std::string name_;
};

Path use_unchecked(const CachedFile& cached, const std::string& name, std::string_view why, const Observer& observer) {
  if (is_web_page(cached.path())) {
    throw bad_input(fmt::format("the cached copy of {} is a web page, and cannot be replaced now: {}", name, why));
  }
  observer.notice(fmt::format("{} was not checked against the hub's hash: {}", name, why));
  return cached.path();
}

// The copy has no flaw, as far as `expected` can tell.
void accept_copy(const CachedFile& cached, const Expected& expected, const std::string& name,
                 const Observer& observer) {
  if (expected.hash.empty()) {
    use_unchecked(cached, name, "the server gives none", observer);
  } else {
    cached.mark_checked();
  }
}

// Whether the copy that is there can be used.
bool check_cached(const CachedFile& cached, const Expected& expected, const std::string& name,
                  const Observer& observer) {
  if (const auto flaw = flaw_in(cached.path(), expected)) {
    observer.notice(fmt::format("the cached copy of {} {}", name, *flaw));
    return false;
  }
  accept_copy(cached, expected, name, observer);
  return true;
}

std::string revision_of(const HubFile& file, const CachedFile& cached) {
  return cached.commit().empty() ? file.revision : cached.commit();
}

std::string renewal_advice(const CachedFile& cached) {
  if (cached.commit().empty()) return "";
  return fmt::format("; its files are from commit {:.7}, so delete {} to get the newest", cached.commit(),
                     cached.folder().string());
}

NotOnHub absence(const CachedFile& cached, const std::string& name) {
  return NotOnHub(
      fmt::format("cannot download {}: the server answered HTTP 404; check the name{}", name, renewal_advice(cached)));
}

// A 404 may also be for the repository or the revision.
[[noreturn]] void throw_refused(const CachedFile& cached, const Refusal& refusal, const std::string& name) {
  const std::string cause = header_of(refusal.reply, "x-error-code");
  if (refusal.status == 404 && (cause.empty() || cause == "EntryNotFound")) {
    cached.keep_to_commit(refusal.reply);
    cached.mark_absent();
    throw absence(cached, name);
  }
  if (refusal.kind() != ErrorKind::bad_input) throw Error(refusal.kind(), refusal.what());
  throw bad_input(
      fmt::format("{}; check the name, and for a private or gated model run `hf auth login` or set HF_TOKEN{}",
                  refusal.what(), refusal.status == 404 ? renewal_advice(cached) : ""));
}

void download_into(const CachedFile& cached, const Download& request, Expected expected, const Observer& observer) {
  observer.notice(fmt::format("downloading {} to {}", request.what, cached.path().string()));
  const Reply reply = download(request, expected, cached.partial(), observer);
  if (expected.hash.empty()) {  // a mirror may give it only with the file
    expected = hub_claims(reply);
    if (flaw_in(cached.partial(), expected)) download(request, expected, cached.partial(), observer);
  }
  fs::create_directories(cached.path().parent_path());
  fs::rename(cached.partial(), cached.path());
  accept_copy(cached, expected, request.what, observer);
}

}  // namespace

Path fetch_from_hub(const std::string& name, bool offline, const Observer& observer, Duration timeout) {
  const HubFile file = parse_hub_name(name);
  const CachedFile cached(file);
  if (cached.is_checked()) return cached.path();
  const bool forbidden = offline || is_switched_on("HF_HUB_OFFLINE");
  // A commit never gains a file, but a mirror that names none may.
  const bool was_absent = cached.was_absent();
  if (was_absent && (forbidden || !cached.commit().empty())) throw absence(cached, name);
  if (forbidden) {
    const std::string why = fmt::format("{} forbids downloading it", offline ? "--offline" : "HF_HUB_OFFLINE");
    if (!cached.exists()) throw bad_input(name + " is not in the cache, and " + why + "; run this once with downloads");
    return use_unchecked(cached, name, why, observer);
  }

  const Descriptor lock = lock_exclusively(cached.lock(), "another download of " + name, observer);
  if (cached.is_checked()) return cached.path();
  const auto request = [&] {
    return hub_request({file.repository, {"resolve", revision_of(file, cached)}, file.path}, name, timeout);
  };
  Download question = request();
  question.retries = !cached.exists() && !was_absent;
  Reply reply;
  try {
    reply = download_headers(question, observer);
  } catch (const Refusal& refusal) {
    if (!cached.exists()) throw_refused(cached, refusal, name);
    return use_unchecked(cached, name, refusal.what(), observer);
  } catch (const Error& error) {
    if (error.ends_run() || question.retries) throw;
    if (!cached.exists()) throw absence(cached, name);
    return use_unchecked(cached, name, error.what(), observer);
  }
  cached.keep_to_commit(reply);
  if (cached.exists() && check_cached(cached, hub_claims(reply), name, observer)) return cached.path();
  try {
    download_into(cached, request(), hub_claims(reply), observer);
  } catch (const Refusal& refusal) {
    throw_refused(cached, refusal, name);
  }
  return cached.path();
}

bool names_hub_repository(const std::string& name) try {
  return name.starts_with(kHubPrefix) && parse_hub_name((Path(name) / "file").string()).path.size() == 1;
} catch (const Error&) {
  return false;
}

Path fetch_hub_listing(const std::string& repository, bool offline, const Observer& observer, Duration timeout) {
  const HubFile file = parse_hub_name((Path(repository) / ".listing").string());
  const CachedFile cached(file);
  if (offline || is_switched_on("HF_HUB_OFFLINE")) {
    if (cached.exists()) return cached.path();
    throw bad_input("the list of files in " + repository + " is not in the cache, and downloads are forbidden");
  }
  const Descriptor lock = lock_exclusively(cached.lock(), "another download of " + repository, observer);
  Download request =
      hub_request({{"api", "models"}, file.repository, {"revision", revision_of(file, cached)}}, repository, timeout);
  request.retries = !cached.exists();
  const Path partial = cached.partial();
  try {
    download_page(request, partial, observer);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed || !cached.exists()) throw;
    return cached.path();
  }
  cached.keep_to_commit({});
  fs::rename(partial, cached.path());
  return cached.path();
}

}  // namespace nndyno
