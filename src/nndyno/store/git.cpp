#include "nndyno/store/git.h"

#include <fmt/format.h>

#include <thread>

#include "nndyno/core/wording.h"
#include "nndyno/os/process.h"
#include "nndyno/store/home.h"
#include "nndyno/store/sha256.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

// In the cache, since /tmp may be small, or in memory, where a model loads at another speed.
Path folder_for_revisions() {
  const Path folder = std::filesystem::absolute(cache_home() / "revisions");
  std::filesystem::create_directories(folder);
  return folder;
}

bool leads_out(const Path& name) { return name.empty() || name.is_absolute() || *name.begin() == ".."; }

bool lies_below(const Path& name, const Path& folder) { return !leads_out(name.lexically_relative(folder)); }

// The hash of the content, if this is a pointer to Git LFS.
std::optional<std::string> lfs_hash_in(const Path& file) {
  constexpr std::string_view kKey = "\noid sha256:";
  const FileBytes bytes(file);
  const std::size_t at = is_lfs_pointer(bytes.text()) ? bytes.text().find(kKey) : std::string_view::npos;
  if (at == std::string_view::npos) return std::nullopt;
  const std::string hash(bytes.text().substr(at + kKey.size(), 64));
  const bool whole = hash.size() == 64 && hash.find_first_not_of("0123456789abcdef") == std::string::npos;
  return whole ? std::optional(hash) : std::nullopt;
}

}  // namespace

Revision::Revision(const std::string& revision, GitOptions options)
    : options_(std::move(options)), scratch_(folder_for_revisions()) {
  top_ = ask({"rev-parse", "--show-toplevel"});
  commit_ = ask({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"});
  require(!commit_.empty(), fmt::format("the repository in {} has no revision '{}'; in a shallow clone, run `git fetch "
                                        "origin BRANCH` and give --against FETCH_HEAD",
                                        top_.string(), revision));
  for (const std::string& entry : split(ask({"ls-tree", "-r", "-z", commit_}), '\0')) {
    const std::size_t tab = entry.find('\t');
    const std::vector<std::string> fields = split(entry.substr(0, tab), ' ');  // mode, type and id
    if (fields.size() == 3 && fields[1] == "blob") blobs_[entry.substr(tab + 1)] = {fields[2], fields[0] == "120000"};
    if (fields.size() == 3 && fields[1] == "commit") submodules_[entry.substr(tab + 1)] = fields[2];
  }
}

bool Revision::run(const std::vector<std::string>& words, const Path& output, const Path& input) const {
  // git-lfs installs hooks whenever it runs, so it is shown a folder of ours.
  std::vector<std::string> command{"git", "-C", top_, "-c", "core.hooksPath=" + (scratch_.path() / "hooks").string()};
  command.insert(command.end(), words.begin(), words.end());
  Settings variables{{"GIT_OPTIONAL_LOCKS", "0"},
                     {"GIT_TERMINAL_PROMPT", "0"},
                     {"GIT_LITERAL_PATHSPECS", "1"},
                     {"GIT_LFS_SKIP_SMUDGE", "0"}};
  if (options_.offline) variables["GIT_ALLOW_PROTOCOL"] = "none";  // a partial clone fetches what it lacks
  Process git(redirected(command, input, output), variables, options_.observer);
  for (const auto deadline = Clock::now() + options_.timeout; !git.has_ended(); git.drain_stderr()) {
    options_.observer.throw_if_interrupted();
    require(Clock::now() < deadline, fmt::format("`git {}` has not ended; raise --timeout", join(words, " ")));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const std::optional<int> status = git.kill({}).exit_code;
  require(status != 127, "it needs the program git, which is not on the PATH");
  require(status == 0 || (status == 1 && words.front() == "rev-parse"),
          fmt::format("`git {}` failed: {:.600}", join(words, " "), git.stderr_tail()));
  return status == 0;
}

std::string Revision::ask(const std::vector<std::string>& words) const {
  const Path answer = scratch_.path() / "answer";
  if (!run(words, answer)) return "";
  std::string text(FileBytes(answer).text());
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::vector<Path> Revision::names() const {
  std::vector<Path> names;
  names.reserve(blobs_.size());
  for (const auto& [name, blob] : blobs_) names.push_back(name);
  return names;
}

std::optional<Path> Revision::name_of(const Path& path) const {
  const Path whole = (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
  Path plain = whole.lexically_relative(top_);
  if (!leads_out(plain) && had(plain)) return plain;
  // The way to it may go through a link that git does not hold.
  const Path real = std::filesystem::is_directory(whole)
                        ? std::filesystem::canonical(whole)
                        : std::filesystem::weakly_canonical(whole.parent_path()) / whole.filename();
  const Path name = real.lexically_relative(top_);
  return leads_out(name) ? std::nullopt : std::optional(name);
}

bool Revision::tracks(const Path& name) const { return !ask({"ls-files", "-z", "--", name}).empty(); }

std::map<Path, bool> Revision::absent_submodules() const {
  std::map<Path, bool> absent;
  for (const std::string& entry : split(ask({"ls-files", "-z", "--stage"}), '\0')) {
    if (!entry.starts_with("160000 ")) continue;
    const Path name = entry.substr(entry.find('\t') + 1);
    if (!std::filesystem::exists(top_ / name / ".git"))
      absent[name] = submodules_.contains(name) && submodules_.at(name) == split(entry, ' ')[1];
  }
  return absent;
}

Path Revision::followed(const Path& name) const {
  constexpr int kMostLinks = 40;
  Path path = name.lexically_normal();
  for (int links = 0; links < kMostLinks; ++links) {
    Path head;
    const auto is_link = [&](const Path& part) { return blobs_.contains(head /= part) && blobs_.at(head).link; };
    if (std::ranges::none_of(path, is_link)) return path;
    const Path target = head.parent_path() / FileBytes(stored(blobs_.at(head))).text();
    path = (target / path.lexically_relative(head) / "").lexically_normal().parent_path();
  }
  throw bad_input(fmt::format("{} was a loop of links at {:.12}", name.string(), commit_));
}

const Revision::Blob* Revision::blob_of(const Path& name) const {
  const auto found = blobs_.find(followed(name));
  return found == blobs_.end() ? nullptr : &found->second;
}

bool Revision::had(const Path& name) const {
  return blobs_.contains(name) || had_file(name) || !files_below(name).empty();
}

std::vector<Path> Revision::files_below(const Path& folder) const {
  const Path real = followed(folder);
  std::vector<Path> names;
  for (auto at = blobs_.upper_bound(real); at != blobs_.end() && lies_below(at->first, real); ++at)
    names.push_back(folder / at->first.lexically_relative(real));
  return names;
}

// As git keeps it.
Path Revision::stored(const Blob& blob) const {
  const Path file = scratch_.path() / blob.id;
  if (!std::filesystem::exists(file)) {
    run({"cat-file", "blob", blob.id}, scratch_.path() / "part");
    std::filesystem::rename(scratch_.path() / "part", file);
  }
  return file;
}

bool Revision::same(const Path& name, const Path& file, const std::string& sha256) const {
  const Blob* blob = blob_of(name);
  if (blob == nullptr) return false;
  if (blob->id == git_hash_of(file)) return true;
  const Path old = stored(*blob);
  const auto large = lfs_hash_in(old);
  return (large ? *large : sha256_of(old)) == sha256;
}

Path Revision::extract(const Path& name) const {
  const Blob* blob = leads_out(name.lexically_normal()) ? nullptr : blob_of(name);
  require(blob != nullptr, fmt::format("git does not hold the content of {} at {:.12}", name.string(), commit_));
  const Path copy = copies() / name.lexically_normal();
  if (std::filesystem::exists(copy)) return copy;
  std::filesystem::create_directories(copy.parent_path());
  const Path file = stored(*blob);
  if (const auto hash = lfs_hash_in(file)) {
    fetch_large_file(name, file, *hash, copy);
  } else {
    std::filesystem::rename(file, copy);
  }
  return copy;
}

void Revision::fetch_large_file(const Path& name, const Path& pointer, const std::string& sha256,
                                const Path& copy) const try {
  const Path part = scratch_.path() / "part";
  const Path kept = top_ / ask({"rev-parse", "--git-common-dir"}) / "lfs/objects" / sha256.substr(0, 2) /
                    sha256.substr(2, 2) / sha256;
  if (std::filesystem::exists(kept)) {
    std::filesystem::copy_file(kept, part, std::filesystem::copy_options::overwrite_existing);
  } else {
    require(!options_.offline, "this clone lacks it, and --offline forbids fetching it");
    options_.observer.notice(fmt::format("fetching {} at {:.12} from Git LFS", name.string(), commit_));
    run({"-c", "lfs.fetchinclude=", "-c", "lfs.fetchexclude=", "lfs", "smudge", "--", name}, part, pointer);
  }
  require(sha256_of(part) == sha256, "what came is not that file; try `git lfs fetch` on that revision");
  std::filesystem::rename(part, copy);
} catch (const Error& error) {
  throw Error(error.kind(), fmt::format("{} at {:.12} is in Git LFS: {}", name.string(), commit_, error.what()));
}

}  // namespace nndyno
