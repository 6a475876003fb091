// The least that an adapter does. Its "runtime" multiplies four numbers, and brings a format of its own: a model is a
// .factor file that holds the factor as text, or a .factor folder with that text in factor.txt. Any ONNX file doubles.
#include <nndyno/adapter/implement.h>

#include <cstring>
#include <fstream>

using namespace nndyno;

class Doubler : public adapter::Model {
 public:
  explicit Doubler(float factor) : factor_(factor) {}

  void compile(const adapter::CompileRequest&) override {}
  InForce in_force() override { return {.accelerator = "cpu", .precision = "float32", .delegation = Delegation::full}; }
  std::vector<TensorInfo> inputs() override { return {{.name = "x", .dtype = DType::float32, .shape = {4}}}; }
  std::vector<TensorInfo> outputs() override { return {{.name = "y", .dtype = DType::float32, .shape = {4}}}; }

  void write_inputs(adapter::Inputs given) override {
    if (given.size() != 1 || given[0]->data_size != sizeof x_) throw bad_input("x is float32 4");
    std::memcpy(x_, given[0]->data, sizeof x_);
  }
  void run() override {
    for (int i = 0; i < 4; ++i) y_[i] = factor_ * x_[i];
  }
  void read_outputs(const NndynoSink& sink) override {
    adapter::send(sink, outputs()[0], std::as_bytes(std::span(y_)));
  }

 private:
  float factor_;
  float x_[4] = {}, y_[4] = {};
};

class Example : public adapter::Runtime {
 public:
  explicit Example(const std::string& /*location*/) {}
  RuntimeInfo describe() override {
    return {.name = "example", .version = "1", .formats = {"factor", "onnx"}, .accelerators = {{"cpu", "the CPU"}}};
  }
  std::unique_ptr<adapter::Model> load(const adapter::LoadRequest& request) override {
    float factor = 2;
    if (request.format == "factor") {
      std::ifstream file(request.bytes.empty() ? request.path + "/factor.txt" : request.path);
      if (!(file >> factor)) throw bad_input("it holds no number");
    }
    return std::make_unique<Doubler>(factor);
  }
};

NNDYNO_EXPORT_ADAPTER(Example)
