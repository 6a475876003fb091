#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// One channel, from -1 to 1.
struct Audio {
  std::vector<float> samples;
  std::int64_t rate = 0;
};

// WAV or FLAC, told by content. Several channels are averaged. Throws for a file that is empty or cut short.
Audio read_audio(const Path& file);

Audio resampled(const Audio& audio, std::int64_t rate);

// Whether the file's extension is that of audio.
bool looks_like_audio(const Path& file);

}  // namespace nndyno
