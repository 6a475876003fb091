// OpenVINO's C library, whose ABI outlasts that of its C++ one.
#pragma once

#include <openvino/c/openvino.h>

#include "nndyno/core/runtime.h"
#include "nndyno/runtimes/common/library.h"

namespace nndyno::runtimes::openvino {

#define NNDYNO_FUNCTION(name) decltype(ov_##name)* const name = library.function<decltype(ov_##name)>("ov_" #name)

struct Api {
  explicit Api(const std::string& location) : library(find_library(location, library_file("openvino_c"))) {}

  void check(ov_status_e status) const {
    if (status != OK) throw error_of(status);
  }
  Error error_of(ov_status_e status) const;

  // Calls a function whose last parameter receives its result.
  template <class Result, class Function, class... Arguments>
  Result get(Function function, Arguments... arguments) const {
    Result result{};
    check(function(arguments..., &result));
    return result;
  }

  // Likewise for a string, which the call may well refuse.
  template <class Function, class... Arguments>
  std::optional<std::string> text(Function function, Arguments... arguments) const {
    char* result = nullptr;
    if (function(arguments..., &result) != OK) return std::nullopt;
    const std::unique_ptr<const char, void (*)(const char*)> owned(result, free);
    return result;
  }

  const Library library;

  NNDYNO_FUNCTION(free);
  NNDYNO_FUNCTION(get_last_err_msg);
  NNDYNO_FUNCTION(get_error_info);
  NNDYNO_FUNCTION(get_openvino_version);
  NNDYNO_FUNCTION(version_free);
  NNDYNO_FUNCTION(core_create);
  NNDYNO_FUNCTION(core_free);
  NNDYNO_FUNCTION(core_get_available_devices);
  NNDYNO_FUNCTION(available_devices_free);
  NNDYNO_FUNCTION(core_get_property);
  NNDYNO_FUNCTION(core_set_property);
  NNDYNO_FUNCTION(core_read_model);
  NNDYNO_FUNCTION(core_compile_model);
  NNDYNO_FUNCTION(model_free);
  NNDYNO_FUNCTION(model_inputs_size);
  NNDYNO_FUNCTION(model_outputs_size);
  NNDYNO_FUNCTION(model_const_input_by_index);
  NNDYNO_FUNCTION(model_const_output_by_index);
  NNDYNO_FUNCTION(model_reshape_by_port_indexes);
  NNDYNO_FUNCTION(output_const_port_free);
  NNDYNO_FUNCTION(port_get_any_name);
  NNDYNO_FUNCTION(port_get_element_type);
  NNDYNO_FUNCTION(port_get_partial_shape);
  NNDYNO_FUNCTION(partial_shape_free);
  NNDYNO_FUNCTION(shape_free);
  NNDYNO_FUNCTION(compiled_model_free);
  NNDYNO_FUNCTION(compiled_model_get_property);
  NNDYNO_FUNCTION(compiled_model_create_infer_request);
  NNDYNO_FUNCTION(infer_request_free);
  NNDYNO_FUNCTION(infer_request_infer);
  NNDYNO_FUNCTION(infer_request_set_input_tensor_by_index);
  NNDYNO_FUNCTION(infer_request_get_output_tensor_by_index);
  NNDYNO_FUNCTION(infer_request_get_profiling_info);
  NNDYNO_FUNCTION(profiling_info_list_free);
  NNDYNO_FUNCTION(tensor_create);
  NNDYNO_FUNCTION(tensor_free);
  NNDYNO_FUNCTION(tensor_data);
  NNDYNO_FUNCTION(tensor_get_shape);
  NNDYNO_FUNCTION(tensor_get_byte_size);
};

#undef NNDYNO_FUNCTION

// For the functions that older releases lack, which are looked up when a model needs them.
#define NNDYNO_NEWER_FUNCTION(api, name) (api).library.function<decltype(ov_##name)>("ov_" #name)

}  // namespace nndyno::runtimes::openvino
