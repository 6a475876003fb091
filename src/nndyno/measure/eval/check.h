#pragma once

#include "nndyno/measure/eval/entrant.h"

namespace nndyno {

// Tries the usual normalisations, channel orders and label offsets on a sample of the images, and notes in the
// entrant's result how they did.
void check_preprocess(Entrant& entrant, const Task& task, const Path& folder, const Observer& observer);

}  // namespace nndyno
