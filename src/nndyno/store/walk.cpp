#include <algorithm>
#include <deque>
#include <set>

#include "nndyno/store/folder.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

class Walk {
 public:
  Walk(const Path& root, const FileHandler& take) : root_(fs::weakly_canonical(root)), take_(take) {
    enter(root);
    // Links come last, so that a folder is found under its own name if it has one here.
    for (; !links_.empty(); links_.pop_front()) enter(links_.front());
  }

  std::vector<PassedOver> passed_over;

 private:
  void enter(const Path& folder) {
    std::error_code error;
    const Path real = fs::canonical(folder, error);
    const bool above_root = real != root_ && std::ranges::mismatch(real, root_).in1 == real.end();
    if (!error && (above_root || !seen_.insert(real).second)) {
      passed_over.push_back({folder, "it links to a folder that is read already"});
      return;
    }
    std::vector<std::string> names;  // a path takes several times the memory
    for (fs::directory_iterator at(folder, error); !error && at != fs::end(at); at.increment(error))
      names.push_back(at->path().filename());
    if (error) passed_over.push_back({folder, "cannot read the folder: " + error.message(), true});
    std::ranges::sort(names);
    for (const std::string& name : names) visit(folder / name);
  }

  void visit(const Path& path) {
    std::error_code error;
    const bool folder = fs::is_directory(path, error);
    if (error) {
      passed_over.push_back({path, "it leads nowhere: " + error.message()});
    } else if (!folder) {
      take_(path);
    } else if (fs::is_symlink(path, error)) {
      links_.push_back(path);
    } else {
      enter(path);
    }
  }

  Path root_;
  const FileHandler& take_;
  std::set<Path> seen_;
  std::deque<Path> links_;
};

}  // namespace

std::vector<PassedOver> for_each_file(const Path& folder, const FileHandler& take) {
  return Walk(folder, take).passed_over;
}

FolderListing walk_folder(const Path& folder) {
  FolderListing listing;
  listing.passed_over = for_each_file(folder, [&](const Path& file) { listing.files.push_back(file); });
  std::ranges::sort(listing.files);
  return listing;
}

}  // namespace nndyno
