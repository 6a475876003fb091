#pragma once

#include "nndyno/device/file_set.h"
#include "nndyno/device/remote/link.h"

namespace nndyno::remote {

// Another device: its lock, the files that we keep there, and its workers.
class Remote {
 public:
  Remote(const std::string& device, Duration timeout, const Observer& observer);

  const Login& login() const { return link_.login(); }
  Duration round_trip() const { return link_.round_trip(); }
  Duration busy() const { return link_.busy(); }
  std::uint64_t sent_bytes() const { return sent_bytes_; }

  // Waits until no other run has the device. Nothing can be sent before.
  void lock();

  // Sends what the device lacks of these files, and returns the folder that they are in there.
  Path send(const FileSet& file_set);

  std::unique_ptr<Channel> start_worker(Settings environment);

  // A new folder, which lasts until it is removed or this ends.
  Path make_scratch_folder();
  std::uint64_t bytes_in(const Path& folder);
  void remove(const Path& folder);

  std::uint64_t cached_bytes();

  // Returns how many bytes it removed. The device is of no more use to this object.
  std::uint64_t clean();

 private:
  struct File {
    Path ours;
    std::string name;
    std::string hash;
    std::uint64_t size = 0;
  };

  static std::vector<File> files_of(const FileSet& file_set);
  Path send_to_cache(const std::vector<File>& files);
  Path send_to_scratch(const FileSet& file_set);
  void send_file(const File& file, const Path& folder, bool durable);
  Path scratch() const { return Path(login().folder) / protocol::agent::kScratch; }

  const Observer& observer_;
  Link link_;
  std::map<FileSet, Path> cached_;
  std::map<Path, Path> mirrors_;              // the scratch folder for each of our temporary ones
  std::map<Path, std::string> hashes_;        // of the files in those
  std::map<std::string, Path> cached_files_;  // by hash
  std::map<std::string, Path> our_copies_;    // by the path on the device
  std::int64_t scratch_folders_ = 0;
  std::uint64_t sent_bytes_ = 0;
};

}  // namespace nndyno::remote
