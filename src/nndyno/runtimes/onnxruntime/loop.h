#pragma once

#include "nndyno/runtimes/common/looped.h"
#include "nndyno/runtimes/onnxruntime/session.h"

namespace nndyno::runtimes::ort {

// See feed_back in adapter.h. The session must outlive it.
// `copies` tells whether the runtime can copy tensors from the accelerator.
std::unique_ptr<adapter::Model> loop_of(const Api& api, const Session& session, const Feedback& feedback, bool copies);

}  // namespace nndyno::runtimes::ort
