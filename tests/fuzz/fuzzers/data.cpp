// Arrays, images, labels and truth.
#include "fuzz/fuzz.h"
#include "nndyno/agreement/tensor_error.h"
#include "nndyno/metrics/box_ap.h"
#include "nndyno/samples/coco.h"
#include "nndyno/samples/dataset.h"
#include "nndyno/samples/image/formats.h"
#include "nndyno/samples/series.h"
#include "nndyno/samples/value_file.h"
#include "nndyno/tasks/classify/class_truth.h"

namespace nndyno::fuzz {
namespace {

using namespace std::string_literals;

void read_array(const std::string& input) {
  const Tensor tensor = parse_npy(bytes_of(input), "x.npy");
  must(parse_npy(npy_bytes(tensor), "x.npy").data == tensor.data, "an array changes when it is saved");
  if (tensor.info.shape.empty() || tensor.info.shape[0] == 0) return;
  const auto last = static_cast<std::size_t>(tensor.info.shape[0] - 1);
  must(npy_rows(saved("x.npy", input)).row(last).data == rows_of(tensor).row(last).data, "a row read alone differs");
}

Seeds array_seeds() {
  Seeds seeds;
  for (const std::string type : {"<f4", ">i4", "|S4", "<U1"}) {
    const std::string header =
        "{'descr': '" + type + "', 'fortran_order': " + (type[0] == '<' ? "True" : "False") + ", 'shape': (2, 3), }\n";
    seeds.push_back("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + std::string(24, '\0'));
  }
  return seeds;
}

void read_series(const std::string& input) {
  const SampleSeries series(saved("x.npys", input));
  for (std::size_t i = 0; i < series.size(); ++i) must(!series.read(i).empty(), "a sample has no array");
}

Seeds series_seeds() {
  const Bytes names = npy_bytes({{.dtype = DType::string, .shape = {1}}, pack_strings({"x"})});
  Seeds seeds = array_seeds();
  for (std::string& seed : seeds) seed.insert(0, reinterpret_cast<const char*>(names.data()), names.size());
  seeds.push_back(seeds[0] + seeds[1]);
  return seeds;
}

void read_onnx_value(const std::string& input) {
  const Tensor value = read_onnx_tensor(saved("x.pb", input));
  must(tensor_error(value, value).passed(), "a value differs from itself");
  if (is_composite(value)) onnx_value_bytes(value);
}

Seeds onnx_value_seeds() {
  const Tensor numbers = tensor_of_numbers({.dtype = DType::int64, .shape = {2}}, std::array{-1.0, 300.0});
  const Tensor words{{.dtype = DType::string, .shape = {2}}, pack_strings({"a", "b"})};
  return {onnx_value_bytes(numbers), onnx_value_bytes(packed({.parts = {packed({.parts = {words, words}})}})),
          onnx_value_bytes(packed({true, {numbers, words}})),
          onnx_value_bytes(packed({.parts = {packed({true, {words, numbers}})}}))};
}

void read_archive(const std::string& input) { read_npz(saved("x.npz", input)); }

void read_picture(const std::string& input) { read_image(saved("image", input)); }

Seeds bmp_seeds() {
  Seeds seeds;
  for (const std::uint32_t depth : {1, 8, 16, 24, 32}) {
    const std::uint32_t compression = depth == 32 ? 3 : 0;
    const std::array<std::uint32_t, 32> words{0, 0, 66, 40, 3, 2, 1 | depth << 16, compression};
    seeds.push_back("BM" + string_of(std::as_bytes(std::span(words))));
  }
  return seeds;
}

// The EXIF reader is ours.
Seeds jpeg_seeds() {
  Image image({3, 2});
  const std::string turned =
      "\xFF\xE1\0\x22"
      "Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0\0\0\0\0"s;
  return {encode_jpeg(image).insert(2, turned)};
}

void read_label_file(const std::string& input) {
  const Labels labels = read_labels(saved("labels.txt", input));
  for (std::size_t i = 0; i < labels.size(); ++i) {
    must(!labels.classes_named(labels.name(i)).empty(), "a class is not found by its name");
  }
}

Seeds label_seeds() {
  return {"cat\ndog\n", "id;name\r\n0;\"cat\"\r\n1;dog\r\n", "n01440764 tench, Tinca tinca\n", "\xFF\xFEx\0\n\0y\0"s};
}

void read_class_truth(const std::string& input) {
  const std::vector<std::string> images{"1.jpg", "a b.png", "val/c.jpg"};
  EvalOptions options;
  options.labels = saved("labels.txt", "cat\ndog, hound\nn01440764 tench\n");
  options.truth = saved("truth.csv", input);
  const LabelledImages set = label_by_file(images, *options.truth, read_labels(*options.labels));
  must(set.labels.size() == set.images.size(), "an image has no label");
  SpeltLabels spelt;
  for (const auto& label : set.labels) spelt.add(label);
  const ClassTruth truth(spelt, *options.truth, false, {read_labels(*options.labels), *options.labels}, {});
  for (std::size_t i = 0; i < set.images.size(); ++i) truth.name(truth.of(i).at(0), 3);
}

Seeds class_truth_seeds() {
  return {"label\n0\n1\n2\n", "1.jpg cat\nx\\val\\c.jpg dog, hound\n",
          "Title\nclass;file;note\n\"cat\";a b.png;\"a;\"\"\"\n", "x,1.jpg,2,0.5\ny,c,1,0.25\n"};
}

constexpr const char* kCocoTruth =
    R"({"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 2, "name": "cat"}],
    "annotations": [{"image_id": 1, "category_id": 2, "bbox": [0, 0, 9, 9], "area": 81, "iscrowd": 0}]})";
constexpr const char* kCocoResults = R"([{"image_id": 1, "category_id": 2, "bbox": [1, 1, 8, 8], "score": 0.5}])";

void read_coco(const std::string& input) {
  const bool results = input.starts_with('[');
  const BoxTruth truth = read_coco_truth(saved("truth.json", results ? kCocoTruth : input));
  score_boxes(truth, read_coco_results(saved("found.json", results ? input : kCocoResults), truth));
}

const Register kNpy("npy", {read_array, array_seeds});
const Register kSeries("npys", {read_series, series_seeds});
const Register kOnnxValue("onnx_value", {read_onnx_value, onnx_value_seeds});
const Register kNpz("npz", {read_archive, [] { return files_in("fuzz/seeds/arrays.npz"); }});
const Register kBmp("bmp", {read_picture, bmp_seeds});
const Register kJpeg("jpeg", {read_picture, jpeg_seeds});
const Register kWebp("webp", {read_picture, [] { return files_in("fuzz/seeds/webp"); }});
const Register kTiff("tiff", {read_picture, [] { return files_in("fuzz/seeds/tiff"); }});
const Register kLabels("labels", {read_label_file, label_seeds});
const Register kTruth("truth", {read_class_truth, class_truth_seeds});
const Register kCoco("coco", {read_coco, [] { return Seeds{kCocoTruth, kCocoResults}; }});

}  // namespace
}  // namespace nndyno::fuzz
