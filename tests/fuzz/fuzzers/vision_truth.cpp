// Masks, and the files of a YOLO dataset.
#include "fuzz/fuzz.h"
#include "nndyno/samples/image/formats.h"
#include "nndyno/samples/yolo.h"

namespace nndyno::fuzz {
namespace {

void read_mask_file(const std::string& input) {
  const Mask mask = read_mask(saved("mask.png", input));
  std::int64_t pixels = 0;
  for_each_overlap(mask, mask, [&](int /*ours*/, int /*theirs*/, int length) { pixels += length; });
  must(pixels == std::int64_t{mask.size().width} * mask.size().height, "a mask lacks pixels");
}

void read_objects(const std::string& input) {
  for (const Annotation& object : read_yolo_objects(saved("1.txt", input), {})) {
    must(object.category >= 0 && object.box.area() >= 0 && object.box.area() < 2, "an object is out of bounds");
  }
}

Seeds object_seeds() { return {"0 0.5 0.5 0.25 0.125\n", "3.0\t1e-1 .2 0.1 0.1\r\n\r\n1 0 0 1 0 1 1 0 1"}; }

void read_config(const std::string& input) {
  must(!read_yolo_config(saved("data.yaml", input)).names.empty(), "a dataset has no class");
}

Seeds config_seeds() {
  return {"path: ../set\nval: images/val\nnames:\n  0: cat\n  1: 'hot dog' # note\n",
          "nc: 2\nnames: &all [cat, dog]\nval: [a, ../b.txt]\nkpt_shape: [17, 3]\nother: *all\n", "nc: 3\n"};
}

void read_jpeg_middle(const std::string& input) {
  const auto middle = [](Size size) {
    return Region{size.width / 3, size.height / 3, size.width / 2 + 1, size.height / 2 + 1};
  };
  const Size decoded = decode_jpeg(bytes_of(input), middle).size();
  must(decoded == jpeg_size(bytes_of(input)), "an image's size is not that of its header");
}

const Register kMask("mask", {read_mask_file, [] { return files_in("fuzz/seeds/masks"); }});
const Register kYoloLabels("yolo_labels", {read_objects, object_seeds});
const Register kYoloYaml("yolo_yaml", {read_config, config_seeds});
const Register kJpegRegion("jpeg_region", {read_jpeg_middle, [] { return files_in("fuzz/seeds/jpeg"); }});

}  // namespace
}  // namespace nndyno::fuzz
