#pragma once

#include <functional>

#include "nndyno/engine/plan.h"

namespace nndyno {

// Takes a job from a fresh worker to its first answer, and returns the time that the runtime took for that.
using FirstAnswer = std::function<Duration(Job&)>;

// Once the jobs are timed and their workers gone, since a file that a worker has mapped stays in the page cache. They
// take turns. Each result gets `cold_start_ns` among its metrics, or a warning that says why not.
void time_cold_starts(std::span<Job> jobs, Device& device, const FirstAnswer& first_answer);

}  // namespace nndyno
