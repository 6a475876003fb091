// Cuts a clip into the pieces that a model takes one after another. None of it is dropped.
#pragma once

#include "nndyno/samples/audio/audio.h"

namespace nndyno {

class Cutter {
 public:
  // With a hop, each piece is a chunk of `window` samples whose last `hop` are new. Silence comes before the clip, and
  // fills the last chunk. With none, each is up to `window` long, and ends at a quiet moment so that no word is cut.
  Cutter(AudioReader reader, std::int64_t window, std::optional<std::int64_t> hop);

  // Absent at the end.
  std::optional<Audio> next() { return hop_ ? next_chunk(*hop_) : next_window(); }
  // Whether a window was the last.
  bool ended() const { return held_.empty(); }

 private:
  std::optional<Audio> next_chunk(std::int64_t hop);
  std::optional<Audio> next_window();

  AudioReader reader_;
  std::int64_t window_;
  std::optional<std::int64_t> hop_;
  std::vector<float> held_;
};

}  // namespace nndyno
