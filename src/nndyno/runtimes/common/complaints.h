// LiteRT and ExecuTorch return a bare code, and print the reason on stderr. This overhears it.
#pragma once

#include <string>

namespace nndyno::runtimes {

// From now on, each thread keeps the last few kilobytes that it prints. They still reach stderr at once, so a crash
// loses none of them.
void overhear_stderr();

void forget_complaints();

// What this thread has printed since the last call of either, as one line without log prefixes, chatter or repeats.
std::string take_complaints();

}  // namespace nndyno::runtimes
