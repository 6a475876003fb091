/* y = x + 1 on four floats, as a vendor built it against the first release's header. */
#include <stdlib.h>
#include <string.h>

#include "adapter.h"

/* With SHORTER each struct ends before `member`, and what lies behind it would crash or mislead whoever read it. */
#ifdef SHORTER
#define END_AT(value, Type, member)             \
  (value).struct_size = offsetof(Type, member); \
  memset((char*)&(value) + offsetof(Type, member), 0x55, sizeof(Type) - offsetof(Type, member))
#else
#define END_AT(value, Type, member) (value).struct_size = sizeof(Type)
#endif

struct NndynoModel {
  float x[4];
  float y[4];
};

static NndynoStatus open_runtime(const char* location, NndynoRuntime** runtime, const NndynoSink* sink) {
  (void)location, (void)sink;
  *runtime = NULL;
  return NNDYNO_OK;
}

static NndynoStatus describe(NndynoRuntime* runtime, const NndynoSink* sink) {
  static const NndynoPair cpu = {"cpu", "the CPU"};
  NndynoDescription description = {0, "released", "1", "onnx", &cpu, 1};
  (void)runtime;
  END_AT(description, NndynoDescription, options);
  sink->description(sink->context, &description);
  return NNDYNO_OK;
}

static NndynoStatus load(NndynoRuntime* runtime, const NndynoLoad* request, NndynoModel** model,
                         const NndynoSink* sink) {
  (void)runtime, (void)sink;
  if (request->struct_size < sizeof *request || request->size == 0 || strcmp(request->format, "onnx") != 0)
    return NNDYNO_BAD_INPUT;
  *model = calloc(1, sizeof **model);
  return NNDYNO_OK;
}

static NndynoStatus compile(NndynoModel* model, const NndynoCompile* request, const NndynoSink* sink) {
  (void)model, (void)sink;
  return request->struct_size < sizeof *request ? NNDYNO_FAILED : NNDYNO_OK;
}

static void unload(NndynoModel* model) { free(model); }

static NndynoStatus in_force(NndynoModel* model, const NndynoSink* sink) {
  NndynoInForce force = {0, "cpu", "float32", NNDYNO_DELEGATED_ALL, 0, -1, -1};
  (void)model;
  END_AT(force, NndynoInForce, left_behind);
  sink->in_force(sink->context, &force);
  return NNDYNO_OK;
}

static NndynoStatus send_tensor(const NndynoSink* sink, const char* name, const float* data) {
  static const int64_t dims[] = {1, 4};
  NndynoTensor tensor = {sizeof tensor, name, NULL, NNDYNO_FLOAT32, 2, dims, .data = data, .data_size = 16};
  if (data == NULL) {
    tensor.data_size = 0;
    END_AT(tensor, NndynoTensor, dim_names);
  }
  sink->tensor(sink->context, &tensor);
  return NNDYNO_OK;
}

static NndynoStatus list_inputs(NndynoModel* model, const NndynoSink* sink) {
  (void)model;
  return send_tensor(sink, "x", NULL);
}

static NndynoStatus list_outputs(NndynoModel* model, const NndynoSink* sink) {
  (void)model;
  return send_tensor(sink, "y", NULL);
}

static NndynoStatus write_inputs(NndynoModel* model, const NndynoTensor* const* inputs, size_t count,
                                 const NndynoSink* sink) {
  (void)sink;
  if (count != 1 || inputs[0]->data_size != sizeof model->x) return NNDYNO_BAD_INPUT;
  memcpy(model->x, inputs[0]->data, sizeof model->x);
  return NNDYNO_OK;
}

static NndynoStatus run(NndynoModel* model, const NndynoSink* sink) {
  (void)sink;
  for (int i = 0; i < 4; ++i) model->y[i] = model->x[i] + 1;
  return NNDYNO_OK;
}

static NndynoStatus read_outputs(NndynoModel* model, const NndynoSink* sink) {
  return send_tensor(sink, "y", model->y);
}

const NndynoAdapter* nndyno_adapter(void) {
  static NndynoAdapter table = {
      0,           NNDYNO_ADAPTER_VERSION, open_runtime, NULL, describe,    load, compile, unload, in_force,
      list_inputs, list_outputs,           write_inputs, run,  read_outputs};
  END_AT(table, NndynoAdapter, reset);
  return &table;
}
