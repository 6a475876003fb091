#pragma once

#include "nndyno/runtimes/common/looped.h"
#include "nndyno/runtimes/openvino/api.h"

namespace nndyno::runtimes::openvino {

// See feed_back in adapter.h. The compiled model must outlive it.
std::unique_ptr<adapter::Model> loop_of(const Api& api, ov_compiled_model_t* compiled, Ports inputs, Ports outputs,
                                        const Feedback& feedback);

}  // namespace nndyno::runtimes::openvino
