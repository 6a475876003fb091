#include <fmt/format.h>
#include <zlib.h>

#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/os/parallel.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/image/partial.h"
#include "nndyno/samples/labels.h"
#include "nndyno/samples/yolo.h"
#include "nndyno/store/folder.h"
#include "nndyno/tasks/detect/truth.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

constexpr const char* kClassList = "classes.txt";

bool is_there(const Path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

bool is_folder(const Path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

bool is_text_file(const Path& path) { return lowercase(path.extension().string()) == ".txt"; }

// labelImg keeps the list among the label files, and Label Studio beside their folder.
std::vector<std::string> names_near(const Path& labels) {
  for (const Path& file : {labels / kClassList, labels / ".." / kClassList}) {
    if (!is_there(file)) continue;
    const Labels listed = read_labels(file);
    std::vector<std::string> names(listed.size());
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = listed.name(i);
    return names;
  }
  return {};
}

// Images, each with its file of labels.
class YoloFiles {
 public:
  // Images are named from this folder on.
  explicit YoloFiles(Path root) : root_(std::move(root)) {}

  void add_folder(const Path& images, const Path& labels) {
    ImageFolder found = list_images(images);
    drop_aliases(found, images);
    if (!is_folder(labels)) {
      throw bad_input(fmt::format("the labels of {} should be in {}, which is not there; give their folder as --truth",
                                  images.string(), labels.string()));
    }
    const std::map<std::string, Path> files = label_files(labels);
    std::set<std::string> used{without_extension(kClassList)};
    for (const std::string& name : found.images) {
      const auto file = files.find(*used.insert(without_extension(name)).first);
      add(images / name, file == files.end() ? Path() : file->second);
    }
    for (const auto& [key, file] : files) {
      if (!used.contains(key)) missing_.push_back(file.lexically_relative(labels));
    }
    std::ranges::copy(found.closed, std::back_inserter(listing_.closed));
    std::error_code error;
    if (fs::equivalent(images, labels, error)) std::erase_if(found.others, is_text_file);
    std::ranges::copy(found.others, std::back_inserter(listing_.others));
  }

  void add_list(const Path& list) {
    for (const TextLine& line : read_lines(list)) {
      const Path image = is_there(list.parent_path() / line.text) ? list.parent_path() / line.text : Path(line.text);
      if (!is_there(image)) {
        missing_.push_back(line.text);
        continue;
      }
      const Path labels = with_labels_folder(fs::absolute(image).parent_path()) / (image.stem().string() + ".txt");
      add(image, is_there(labels) ? labels : Path());
    }
  }

  DetectionSet read(const YoloConfig& config, const std::string& truth) && {
    if (std::ranges::all_of(labels_, &Path::empty)) {
      throw bad_input(fmt::format("{} has labels for none of the images; those of NAME.jpg are in NAME.txt{}", truth,
                                  missing_.empty() ? "" : ", and there is no image for " + some_of(missing_, 3)));
    }
    std::vector<Labelled> all(labels_.size());
    parallel_for(all.size(), [&](std::size_t i) { all[i] = labelled(i, config); });

    DetectionSet set{{root_}};
    std::vector<std::string> broken;
    std::vector<std::string> kept;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].problem) {
        broken.push_back(*all[i].problem);
        continue;
      }
      for (Annotation& object : all[i].objects) object.image = static_cast<std::int32_t>(kept.size());
      std::ranges::copy(all[i].objects, std::back_inserter(set.truth.annotations));
      set.checksums.push_back(all[i].checksum);
      kept.push_back(listing_.images[i]);
    }
    if (!broken.empty() && set.truth.annotations.empty()) throw bad_input(broken.front());
    listing_.images = std::move(kept);
    set.take(std::move(listing_));
    set.left_out.add(Doubt::missing_images, "labels or listed names whose image is not there", missing_);
    set.left_out.add(Doubt::broken_labels, "images whose labels could not be read", broken);
    number_images(set);
    return set;
  }

 private:
  struct Labelled {
    std::vector<Annotation> objects;  // in pixels
    std::uint32_t checksum = 0;
    std::optional<std::string> problem;
  };

  void add(const Path& image, Path labels) {
    const std::string name =
        fs::absolute(image).lexically_normal().lexically_relative(fs::absolute(root_).lexically_normal());
    if (!names_.insert(name).second) return;
    listing_.images.push_back(name);
    labels_.push_back(std::move(labels));
  }

  // A link that leads nowhere is among them, so that its image does not pass for an empty one.
  std::map<std::string, Path> label_files(const Path& folder) {
    FolderListing found = walk_folder(folder);
    for (const auto& [path, cause, hides_files] : found.passed_over) {
      if (hides_files) throw bad_input(path.string() + ": " + cause);
      found.files.push_back(path);
    }
    std::map<std::string, Path> files;
    for (const Path& file : found.files) {
      const Path name = file.lexically_relative(folder);
      const bool hidden = std::ranges::any_of(name, [](const Path& part) { return part.string().starts_with('.'); });
      if (is_text_file(name) && !hidden) files.emplace(without_extension(name), file);
    }
    return files;
  }

  Labelled labelled(std::size_t i, const YoloConfig& config) const {
    Labelled image;
    if (labels_[i].empty()) return image;
    try {
      image.objects = read_yolo_objects(labels_[i], config);
      const FileBytes file(labels_[i]);
      image.checksum = crc32_z(0, reinterpret_cast<const Bytef*>(file.bytes().data()), file.bytes().size());
    } catch (const Error& error) {
      return {.problem = error.what()};
    }
    const Size size = image.objects.empty() ? Size() : size_of(root_ / listing_.images[i]);
    for (Annotation& object : image.objects) {
      const Box& box = object.box;
      object.box = {box.x * size.width, box.y * size.height, box.width * size.width, box.height * size.height};
      object.area = object.box.area();
    }
    return image;
  }

  static Size size_of(const Path& image) try { return image_size(image); } catch (const Error&) {
    return {};  // it is named as broken when its turn comes, and its objects do not count
  }

  Path root_;
  ImageFolder listing_;
  std::vector<Path> labels_;  // for each image; empty if it has no objects
  std::set<std::string> names_;
  std::vector<std::string> missing_;
};

// Those in the usual place for this folder, or else those of the folder that the data.yaml names.
Path labels_for(const Path& images, const YoloConfig& config) {
  Path usual = with_labels_folder(images);
  std::error_code error;
  if (is_folder(usual) && !fs::equivalent(usual, images, error)) return usual;
  const bool one = config.validation.size() == 1 && is_folder(with_labels_folder(config.validation.front()));
  return one ? with_labels_folder(config.validation.front()) : usual;
}

YoloFiles files_named_by(const YoloConfig& config, const Path& yaml) {
  const std::vector<Path>& entries = config.validation;
  require(!entries.empty(), yaml.string() + " has no 'val'; give the folder of images as --images");
  const bool one_folder = entries.size() == 1 && is_folder(entries.front());
  YoloFiles files(one_folder ? entries.front() : fs::absolute(entries.front()).parent_path());
  for (const Path& entry : entries) {
    require(is_there(entry), fmt::format("{}: its 'val' is {}, which is not there; mend its 'path', or give --images",
                                         yaml.string(), entry.string()));
    is_folder(entry) ? files.add_folder(entry, with_labels_folder(entry)) : files.add_list(entry);
  }
  return files;
}

}  // namespace

DetectionSet read_yolo_set(const EvalOptions& options) {
  const Path truth = *options.truth;
  const bool folder = is_folder(truth);
  const YoloConfig config = folder ? YoloConfig{names_near(truth)} : read_yolo_config(truth);
  YoloFiles files = image_folder(options).empty() ? files_named_by(config, truth) : YoloFiles(image_folder(options));
  if (!image_folder(options).empty())
    files.add_folder(image_folder(options), folder ? truth : labels_for(image_folder(options), config));

  DetectionSet set = std::move(files).read(config, truth);
  set.ids_are_classes = true;
  set.lists_all_classes = !config.names.empty();
  std::map<std::int64_t, std::string> classes;
  for (std::int64_t i = 0; i < std::ssize(config.names); ++i) classes[i] = config.names[i];
  for (const Annotation& object : set.truth.annotations) classes[object.category];
  require(!classes.empty(), truth.string() + " holds no object, and no classes.txt");
  for (const auto& [id, name] : classes) set.truth.categories.push_back({id, name});
  return set;
}

}  // namespace nndyno
