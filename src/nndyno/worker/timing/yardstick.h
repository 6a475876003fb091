#pragma once

#include "nndyno/protocol/messages.h"

namespace nndyno::worker {

// Times a fixed product of small matrices for 0.2 ms. Whatever slows a core for a model slows it for this too.
protocol::Yardstick time_yardstick();

}  // namespace nndyno::worker
