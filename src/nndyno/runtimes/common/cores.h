#pragma once

namespace nndyno::runtimes {

// Among the CPUs that this process may use, with those that share a core counted once.
int physical_cores();

}  // namespace nndyno::runtimes
