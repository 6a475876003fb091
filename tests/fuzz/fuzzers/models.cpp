// Model files: summarised, counted, read as a graph, and written again with every layer as an output.
#include <sstream>

#include "fuzz/fuzz.h"
#include "nndyno/core/containers.h"
#include "nndyno/formats/format.h"
#include "nndyno/formats/random_graph.h"
#include "nndyno/formats/work.h"

namespace nndyno::fuzz {
namespace {

void read_model(const std::string& input) {
  const Path path = saved("model", input);
  const ModelSummary summary = summarize_model(path);
  if (const auto count_work = format_of(summary.format).count_work)
    count_work(path, "", mapped(summary.signatures.at(0).inputs, [](const TensorInfo& info) { return Tensor{info}; }));
  const auto file = GraphFile::open({path, summary.format});
  if (!file) return;
  std::ostringstream out;
  file->write({.outputs = file->graph.activations()}, out);
}

template <Bytes (RandomGraph::*Write)() const>
Seeds graph_seeds() {
  Seeds seeds;
  for (std::uint64_t seed = 0; seed < 8; ++seed) seeds.push_back(string_of((RandomGraph(seed).*Write)()));
  return seeds;
}

Seeds openvino_seeds() {
  saved("model.bin", "1234");
  return {R"(<net version="11"><layers>
<layer id="0" name="x" type="Parameter"><data shape="1"/><output><port id="0" precision="FP32"><dim>1</dim></port></output></layer>
<layer id="1" name="w" type="Const"><data element_type="f32" offset="0" size="4"/><output><port id="0"/></output></layer>
<layer id="2" name="y" type="Add"><input><port id="0"/><port id="1"/></input><output><port id="2" names="y,z"/></output></layer>
<layer id="3" name="r" type="Result"><input><port id="0"/></input></layer></layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/><edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/></edges></net>)"};
}

const Register kOnnx("onnx", {read_model, graph_seeds<&RandomGraph::as_onnx>});
const Register kTflite("tflite", {read_model, graph_seeds<&RandomGraph::as_tflite>});
const Register kPte("pte", {read_model, [] { return files_in("models/pte/partial_xnnpack.pte"); }});
const Register kOrt("ort", {[](const std::string& input) { summarize_model(saved("model", input)); },
                            [] { return files_in("fuzz/seeds/dense.ort"); }});
const Register kGguf("gguf", {[](const std::string& input) { summarize_model(saved("model", input)); },
                              [] { return files_in("fuzz/seeds/tiny.gguf"); }});
const Register kOpenvino("openvino", {read_model, openvino_seeds});

}  // namespace
}  // namespace nndyno::fuzz
