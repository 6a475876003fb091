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
    follow(root);
    // Links come last, so that a folder is found under its own name if it has one here.
    for (; !links_.empty(); links_.pop_front()) follow(links_.front());
  }

  std::vector<PassedOver> passed_over;

 private:
  void follow(const Path& link) {
    std::error_code error;  // which reading the folder meets again
    const Path real = fs::canonical(link, error);
    enter(link, error ? link : real);
  }

  void enter(const Path& folder, const Path& real) {
    const bool above_root = real != root_ && std::ranges::mismatch(real, root_).in1 == real.end();
    if (above_root || !seen_.insert(real).second) {
      passed_over.push_back({folder, "it links to a folder that is read already"});
      return;
    }
    // A path takes several times a name's memory. The listing tells which are plain files, with no call for each.
    std::vector<std::pair<std::string, bool>> names;
    std::error_code error;
    for (fs::directory_iterator at(folder, error); !error && at != fs::end(at); at.increment(error)) {
      std::error_code unknown;
      names.emplace_back(at->path().filename(), !at->is_symlink(unknown) && at->is_regular_file(unknown));
    }
    if (error) passed_over.push_back({folder, "cannot read the folder: " + error.message(), true});
    std::ranges::sort(names);
    for (const auto& [name, plain] : names) plain ? take_(folder / name) : visit(folder / name, real / name);
  }

  void visit(const Path& path, const Path& real) {
    std::error_code error;
    const bool folder = fs::is_directory(path, error);
    if (error) {
      passed_over.push_back({path, "it leads nowhere: " + error.message()});
    } else if (!folder) {
      take_(path);
    } else if (fs::is_symlink(path, error)) {
      links_.push_back(path);
    } else {
      enter(path, real);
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
