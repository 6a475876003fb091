#pragma once

namespace nndyno::worker {

// Answers the requests that come on `in`, until it ends.
void serve(int in, int out);

}  // namespace nndyno::worker
