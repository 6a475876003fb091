#pragma once

#include <tflite_generated.h>

#include "nndyno/formats/flatbuffer.h"
#include "nndyno/formats/format.h"
#include "nndyno/os/file.h"

namespace nndyno::tflite {

// A mapped model in which every offset, and every index that we follow, is in range.
class File {
 public:
  explicit File(const Path& path);

  ByteView bytes() const { return file_.bytes(); }
  const Model& model() const { return *model_; }

  ByteView data_of(const Buffer& buffer) const;
  bool is_constant(const Tensor& tensor) const;
  std::string type_of(const Operator& op) const;

 private:
  FileBytes file_;
  const Model* model_;
};

TensorInfo info_of(const Tensor& tensor);
std::string type_name(const Tensor& tensor);
// The first if `name` is empty, or null if the model has none.
const Signature* signature_named(const Model& model, const std::string& name);
bool is_quantized(const Tensor& tensor);

}  // namespace nndyno::tflite

namespace nndyno {

Metadata tflite_metadata(const Path& path);
std::unique_ptr<GraphFile> open_tflite_graph(const Path& path, const std::string& signature);
std::vector<CountedLayer> count_tflite_work(const Path& path, const std::string& signature,
                                            const std::vector<Tensor>& inputs);

}  // namespace nndyno
