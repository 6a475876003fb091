#include "nndyno/runtimes/litert/gpu_precision.h"

#include <array>
#include <cstring>
#include <map>

#include "nndyno/runtimes/common/flat.h"
#include "nndyno/runtimes/common/tflite_format.h"
#include "nndyno/runtimes/litert/compiled.h"

namespace nndyno::runtimes::litert {
namespace {

constexpr int kProbeSize = 4;

// y = |x|, in float32.
Bytes probe_model() {
  using Reference = flatbuffers::Offset<void>;
  constexpr int kAbs = 101;
  constexpr int kSchemaVersion = 3;
  flatbuffers::FlatBufferBuilder builder;
  const auto list = [&](auto... items) { return builder.CreateVector(std::vector{items...}).Union(); };
  const auto table = [&](const std::map<int, Reference>& references, const std::map<int, int>& numbers = {}) {
    const auto start = builder.StartTable();
    for (const auto& [field, offset] : references) builder.AddOffset(flat::slot(field), offset);
    for (const auto& [field, number] : numbers) builder.AddElement(flat::slot(field), number);
    return Reference(builder.EndTable(start));
  };
  const auto tensor = [&](const char* name) {
    return table(
        {{schema::tensor::shape, list(1, kProbeSize)}, {schema::tensor::name, builder.CreateString(name).Union()}});
  };
  const Reference op = table({{schema::op::inputs, list(0)}, {schema::op::outputs, list(1)}});
  const Reference graph = table({{schema::subgraph::tensors, list(tensor("x"), tensor("y"))},
                                 {schema::subgraph::inputs, list(0)},
                                 {schema::subgraph::outputs, list(1)},
                                 {schema::subgraph::operators, list(op)}});
  const Reference code =
      table({}, {{schema::operator_code::short_builtin, kAbs}, {schema::operator_code::builtin, kAbs}});
  builder.Finish(table({{schema::model::operator_codes, list(code)},
                        {schema::model::subgraphs, list(graph)},
                        {schema::model::buffers, list(table({}))}},
                       {{schema::model::version, kSchemaVersion}}),
                 "TFL3");
  const auto bytes = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::string gpu_precision(const Api& api, c::Environment* environment) try {
  constexpr float kFine = 1 + 0x1p-15F;  // which float16 rounds to 1
  const Bytes model = probe_model();
  const Graph graph(api, environment, {.bytes = model});
  Compiled compiled(api, environment, graph, {.name = "gpu"});
  const std::vector<float> values(kProbeSize, kFine);
  const auto bytes = std::as_bytes(std::span(values));
  compiled.write_inputs(std::vector{Tensor{graph.inputs().front(), {bytes.begin(), bytes.end()}}});
  if (compiled.counts(c::gpu).value_or(Compiled::Counts()).delegated == 0 || !compiled.run()) return "";
  float result = 0;
  compiled.read_outputs(
      {.struct_size = sizeof(NndynoSink), .context = &result, .tensor = [](void* kept, const NndynoTensor* y) {
         std::memcpy(kept, y->data, sizeof(float));
       }});
  return result == kFine ? "float32" : "float16";
} catch (const Error&) {
  return "";
}

}  // namespace nndyno::runtimes::litert
