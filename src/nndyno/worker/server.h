#pragma once

#include <cstdint>
#include <functional>

#include "nndyno/core/tensor.h"

namespace nndyno::worker {

// Takes a request's type and payload, and gives the frame of its reply or its failure.
using Answerer = std::function<Bytes(std::uint32_t, ByteView)>;
Answerer new_server();

// Answers the requests that come on `in`, until it ends.
void serve(int in, int out);

}  // namespace nndyno::worker
