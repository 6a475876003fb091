#include "nndyno/tasks/segment/masks.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {
namespace {

bool is_png(const std::string& name) { return lowercase(Path(name).extension().string()) == ".png"; }

// The masks may lie among the images, or in a folder below theirs.
void keep_apart(ImageFolder& images, ImageFolder& masks, const EvalOptions& options) {
  const Path below = std::filesystem::relative(*options.truth, image_folder(options));
  if (below == ".") std::erase_if(masks.images, std::not_fn(is_png));
  std::set<std::string> names;
  for (const std::string& mask : masks.images) names.insert((below / mask).lexically_normal());
  std::erase_if(images.images, [&](const std::string& image) { return names.contains(image); });
  require(!images.images.empty(),
          image_folder(options) + " holds masks and nothing else; give the images' folder as --images");
}

}  // namespace

MaskSet find_masks(const EvalOptions& options) {
  MaskSet set{{image_folder(options)}};
  ImageFolder images = list_images(set.folder);
  if (!options.truth) {
    drop_aliases(images, set.folder);
    set.take(std::move(images));
    return set;
  }
  std::error_code absent;
  require(std::filesystem::is_directory(*options.truth, absent),
          *options.truth + " is not a folder; --task segment takes a folder of PNG masks as --truth");
  ImageFolder masks = list_images(*options.truth);
  keep_apart(images, masks, options);
  std::map<std::string, std::string> by_name;
  for (const std::string& mask : masks.images) {
    if (std::string& known = by_name[without_extension(mask)]; !is_png(known)) known = mask;
  }

  std::vector<std::string> paired;
  std::vector<std::string> unlabelled;
  for (const std::string& image : images.images) {
    const auto mask = by_name.find(without_extension(image));
    (mask == by_name.end() ? unlabelled : paired).push_back(image);
    if (mask != by_name.end()) set.masks.push_back(mask->second);
  }
  if (paired.empty()) {
    throw bad_input(fmt::format("{} holds a mask for none of the images; that of {} would be {}.png", *options.truth,
                                unlabelled.front(), without_extension(unlabelled.front())));
  }
  const std::set<std::string> used(set.masks.begin(), set.masks.end());
  std::erase_if(masks.images, [&](const std::string& mask) { return used.contains(mask); });
  set.left_out.add(Doubt::unlabelled_images, "images without a mask", unlabelled);
  set.left_out.add(Doubt::missing_images, "masks without an image", masks.images);
  images.images = std::move(paired);
  std::ranges::copy(masks.closed, std::back_inserter(images.closed));
  set.take(std::move(images));
  return set;
}

}  // namespace nndyno
