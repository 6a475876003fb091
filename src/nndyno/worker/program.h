#pragma once

namespace nndyno::worker {

// Acts as the worker, as an agent or as a lone stress process, as the arguments say. Returns the exit status.
int run_program(int argc, char** argv);

}  // namespace nndyno::worker
