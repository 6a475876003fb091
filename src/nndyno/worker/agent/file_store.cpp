#include "nndyno/worker/agent/file_store.h"

#include <cerrno>

#include "nndyno/os/files.h"

namespace nndyno::worker {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

std::map<std::string, std::uint64_t> sizes_in(const Path& folder) {
  std::map<std::string, std::uint64_t> sizes;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) sizes[entry.path().lexically_relative(folder)] = entry.file_size();
  }
  return sizes;
}

}  // namespace

FileStore::FileStore(const Path& program)
    : program_(program),
      folder_(program.parent_path()),
      scratch_(folder_ / protocol::agent::kScratch),
      incoming_path_(scratch_ / "incoming") {}

FileStore::~FileStore() {
  if (lock_) handle(protocol::agent::Remove{scratch_});
}

bool FileStore::handle(const protocol::agent::Lock& /*lock*/) {
  // The folder itself, so that cleaning it takes no lock's file from under another run.
  Descriptor folder = open_to_read(folder_);
  if (folder && !try_lock(folder, folder_)) return false;
  if (!folder || !fs::exists(program_)) throw Error(ErrorKind::failed, "it was cleaned just now; try again");
  lock_ = std::move(folder);
  fs::remove_all(scratch_);  // what a killed agent left
  std::error_code full;      // a full device can still be cleaned
  fs::create_directory(scratch_, full);
  return true;
}

protocol::agent::Holdings FileStore::handle(const protocol::agent::List& list) {
  std::error_code error;
  fs::create_directories(list.folder, error);
  if (error == std::errc::no_space_on_device) return {};
  return {sizes_in(list.folder), fs::space(list.folder).available};
}

void FileStore::handle(const protocol::agent::Write& write) {
  if (write.offset == 0) {
    incoming_ = open_to_write(incoming_path_, Existing::truncate);
    write_error_ = incoming_ ? std::error_code() : last_error();
  }
  if (!write_error_ && !write_all(incoming_.get(), write.bytes)) write_error_ = last_error();
}

bool FileStore::handle(const protocol::agent::Keep& keep) {
  std::error_code error = std::exchange(write_error_, {});
  Descriptor file = std::move(incoming_);
  if (keep.copy_of && fs::copy_file(*keep.copy_of, incoming_path_, fs::copy_options::overwrite_existing, error)) {
    file = open_to_read(incoming_path_);
  }
  // A board loses power more often than a server, and must not be left with the name but not the contents.
  if (!error && keep.durable && !flush_file(file)) error = last_error();
  if (!error) fs::create_directories(Path(keep.path).parent_path(), error);
  if (!error) fs::rename(incoming_path_, keep.path, error);
  if (!error) return true;
  handle(protocol::agent::Remove{incoming_path_});
  if (error.value() == ENOSPC || error.value() == EDQUOT || error.value() == EFBIG) return false;
  throw Error(ErrorKind::failed, keep.path + ": cannot write: " + error.message());
}

void FileStore::handle(const protocol::agent::Remove& remove) {
  std::error_code ignored;
  fs::remove_all(remove.path, ignored);
}

std::uint64_t FileStore::handle(const protocol::agent::Clean& /*clean*/) {
  std::uint64_t bytes = 0;
  for (const auto& [name, size] : sizes_in(folder_)) bytes += name.starts_with(protocol::agent::kOurPrefix) ? size : 0;
  for (const Path& entry : std::vector<Path>(fs::directory_iterator(folder_), {})) {
    if (entry.filename().string().starts_with(protocol::agent::kOurPrefix)) fs::remove_all(entry);
  }
  std::error_code not_empty;  // it stays if it holds anything else
  fs::remove(folder_, not_empty);
  return bytes;
}

}  // namespace nndyno::worker
