#include "loop.h"
#include "nndyno/runtimes/openvino/api.h"

int main(int /*argc*/, char** argv) {
  const nndyno::runtimes::openvino::Api api(argv[1]);  // only for its table of functions
  ov_core_t* core = nullptr;
  ov_model_t* model = nullptr;
  ov_compiled_model_t* compiled = nullptr;
  ov_infer_request_t* request = nullptr;
  require(api.core_create(&core) == OK && api.core_read_model(core, argv[2], nullptr, &model) == OK);
  require(api.core_compile_model(core, model, "CPU", 2, &compiled, "INFERENCE_NUM_THREADS", "1") == OK);
  require(api.compiled_model_create_infer_request(compiled, &request) == OK);

  std::int64_t shape[] = {1, 4};
  for (std::size_t i = 0; i < 2; ++i) {
    ov_tensor_t* tensor = nullptr;
    void* data = nullptr;
    require(api.tensor_create(F32, {2, shape}, &tensor) == OK && api.tensor_data(tensor, &data) == OK);
    std::fill_n(static_cast<float*>(data), 4, 1.0F);
    require(api.infer_request_set_input_tensor_by_index(request, i, tensor) == OK);
  }
  print_median(argv[3], [&] { return api.infer_request_infer(request) == OK; });
}
