// LiteRT and ExecuTorch return a bare code, and print the reason on stderr. This overhears it.
#pragma once

#include <optional>
#include <string>

namespace nndyno::runtimes {

// From now on, each thread keeps the last few kilobytes that it prints. They still reach stderr at once, so a crash
// loses none of them.
void overhear_stderr();

void forget_complaints();

// The rest of the line on which this thread printed `words`, since complaints were last forgotten or taken.
std::optional<std::string> overheard_after(std::string_view words);

// What this thread has printed since then, as one line without log prefixes, chatter or repeats.
std::string take_complaints();

}  // namespace nndyno::runtimes
