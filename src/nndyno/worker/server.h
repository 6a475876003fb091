#pragma once

#include <cstdint>
#include <functional>

#include "nndyno/core/tensor.h"

namespace nndyno::worker {

// Takes a frame in parts, which last only as long as the call.
using FrameSink = std::function<void(const std::vector<ByteView>&)>;

// Takes a request's type and payload, and sends the frame of its reply or its failure.
using Answerer = std::function<void(std::uint32_t, ByteView, const FrameSink&)>;
Answerer new_server();

// Answers the requests that come on `in`, until it ends.
void serve(int in, int out);

}  // namespace nndyno::worker
