#include <algorithm>
#include <deque>
#include <set>

#include "nndyno/store/folder.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

class Walk {
 public:
  explicit Walk(const Path& root) : root_(fs::weakly_canonical(root)) {
    enter(root);
    // Links come last, so that a folder is found under its own name if it has one here.
    for (; !links_.empty(); links_.pop_front()) enter(links_.front());
  }

  FolderListing listing() && {
    std::ranges::sort(listing_.files);
    return std::move(listing_);
  }

 private:
  void enter(const Path& folder) {
    std::error_code error;
    const Path real = fs::canonical(folder, error);
    const bool above_root = real != root_ && std::ranges::mismatch(real, root_).in1 == real.end();
    if (!error && (above_root || !seen_.insert(real).second)) {
      listing_.passed_over.push_back({folder, "it links to a folder that is read already"});
      return;
    }
    std::set<fs::directory_entry> entries;
    for (fs::directory_iterator at(folder, error); !error && at != fs::end(at); at.increment(error))
      entries.insert(*at);
    if (error) listing_.passed_over.push_back({folder, "cannot read the folder: " + error.message(), true});
    for (const fs::directory_entry& entry : entries) visit(entry);
  }

  void visit(const fs::directory_entry& entry) {
    std::error_code error;
    const bool folder = entry.is_directory(error);
    if (error) {
      listing_.passed_over.push_back({entry.path(), "it leads nowhere: " + error.message()});
    } else if (!folder) {
      listing_.files.push_back(entry.path());
    } else if (entry.is_symlink(error)) {
      links_.push_back(entry.path());
    } else {
      enter(entry.path());
    }
  }

  Path root_;
  std::set<Path> seen_;
  std::deque<Path> links_;
  FolderListing listing_;
};

}  // namespace

FolderListing walk_folder(const Path& folder) { return Walk(folder).listing(); }

}  // namespace nndyno
