#pragma once

#include "nndyno/runtimes/common/looped.h"
#include "nndyno/runtimes/onnxruntime/session.h"

namespace nndyno::runtimes::ort {

// See feed_back in adapter.h. The session must outlive it.
std::unique_ptr<adapter::Model> loop_of(const Api& api, const Session& session, const Feedback& feedback);

}  // namespace nndyno::runtimes::ort
