#include "nndyno/device/remote/remote.h"

#include <fmt/format.h>

#include "nndyno/store/sha256.h"
#include "nndyno/store/zip.h"

namespace nndyno::remote {
namespace {

std::string megabytes_text(std::uint64_t bytes) { return fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6); }

Error no_room(const Link& link, const std::string& what) {
  return {ErrorKind::failed,
          fmt::format("{0} is full: {1} has no room for {2}; free some, or run `nndyno devices clean --device {0}`",
                      link.device(), link.login().folder, what)};
}

}  // namespace

Remote::Remote(const std::string& device, Duration timeout, const Observer& observer)
    : observer_(observer), link_(device, timeout, observer), sent_bytes_(login().sent_bytes) {
  our_copies_[login().agent] = programs_for(login().platform) / "nndyno-worker";
}

void Remote::lock() {
  for (bool said = false; !link_.call(protocol::agent::Lock{}); said = true) {
    if (!said) observer_.notice("waiting for another nndyno to finish with " + link_.device());
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

Path Remote::send(const FileSet& file_set) {
  if (file_set.temporary) return send_to_scratch(file_set);
  if (!cached_.contains(file_set)) cached_.emplace(file_set, send_to_cache(files_of(file_set)));
  return cached_.at(file_set);
}

std::vector<Remote::File> Remote::files_of(const FileSet& file_set) {
  std::vector<File> files;
  for (const std::string& name : file_set.names) {
    const Path ours = file_set.folder / name;
    if (!stays_inside(name)) throw bad_input(ours.string() + " lies outside its model's folder, so it cannot be sent");
    files.push_back({ours, Path(name).lexically_normal(), sha256_of(ours), std::filesystem::file_size(ours)});
  }
  return files;
}

Path Remote::send_to_cache(const std::vector<File>& files) {
  std::string contents;
  for (const File& file : files) contents += file.hash + file.name + '\0';
  Path folder = Path(login().folder) /
                fmt::format("{}files-{}", protocol::agent::kOurPrefix, short_hash(sha256_of_text(contents)));
  const protocol::agent::Holdings has = link_.call(protocol::agent::List{folder});
  const auto lacks = [&](const File& file) {
    return !has.sizes.contains(file.name) || has.sizes.at(file.name) != file.size;
  };
  std::uint64_t needed = 0;
  for (const File& file : files) needed += lacks(file) ? file.size : 0;
  if (needed > has.free_bytes) {
    throw no_room(link_, fmt::format("{}, with {} free", megabytes_text(needed), megabytes_text(has.free_bytes)));
  }
  for (const File& file : files) {
    if (lacks(file)) send_file(file, folder, true);
    cached_files_[file.hash] = folder / file.name;
    our_copies_[folder / file.name] = file.ours;
  }
  return folder;
}

Path Remote::send_to_scratch(const FileSet& file_set) {
  // Those that are gone here, as diff's are after each model, need not fill the device.
  std::erase_if(mirrors_, [&](const auto& mirror) {
    const bool gone = !std::filesystem::exists(mirror.first);
    if (gone) remove(mirror.second);
    return gone;
  });
  if (!mirrors_.contains(file_set.folder)) mirrors_.emplace(file_set.folder, make_scratch_folder());
  const Path& folder = mirrors_.at(file_set.folder);
  for (const File& file : files_of(file_set)) {
    if (hashes_[folder / file.name] != file.hash) send_file(file, folder, false);
    hashes_[folder / file.name] = file.hash;
  }
  return folder;
}

void Remote::send_file(const File& file, const Path& folder, bool durable) {
  protocol::agent::Keep keep{.path = folder / file.name, .durable = durable};
  if (cached_files_.contains(file.hash)) {
    keep.copy_of = cached_files_.at(file.hash);
  } else {
    constexpr std::size_t kPiece = 1 << 18;
    const FileBytes whole(file.ours);
    const ByteView bytes = whole.bytes();
    for (std::size_t at = 0; at == 0 || at < bytes.size(); at += kPiece) {
      const ByteView piece = bytes.subspan(at, std::min(kPiece, bytes.size() - at));
      if (at > 0) {
        observer_.progress(fmt::format("sending {} to {}", file.name, link_.device()),
                           static_cast<double>(at) / static_cast<double>(bytes.size()));
      }
      link_.post(protocol::agent::Write{at, {piece.begin(), piece.end()}});
      link_.catch_up();
    }
    sent_bytes_ += bytes.size();
  }
  if (!link_.call(keep)) throw no_room(link_, fmt::format("{}, of {}", file.name, megabytes_text(file.size)));
}

std::unique_ptr<Channel> Remote::start_worker(Settings environment) {
  environment.try_emplace("TMPDIR", scratch());  // Android has no /tmp, and a killed worker leaves its files
  return link_.start(environment, our_copies_);
}

Path Remote::make_scratch_folder() {
  Path folder = scratch() / std::to_string(++scratch_folders_);
  link_.call(protocol::agent::List{folder});
  return folder;
}

std::uint64_t Remote::bytes_in(const Path& folder) {
  std::uint64_t bytes = 0;
  for (const auto& [name, size] : link_.call(protocol::agent::List{folder}).sizes) bytes += size;
  return bytes;
}

void Remote::remove(const Path& folder) { link_.post(protocol::agent::Remove{folder}); }

std::uint64_t Remote::cached_bytes() { return bytes_in(login().folder); }

std::uint64_t Remote::clean() { return link_.call(protocol::agent::Clean{}); }

}  // namespace nndyno::remote
