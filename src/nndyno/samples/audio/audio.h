#pragma once

#include <memory>

#include "nndyno/os/file.h"

namespace nndyno {

// One channel, from -1 to 1.
struct Audio {
  std::vector<float> samples;
  std::int64_t rate = 0;
};

// Reads a clip a part at a time: WAV, RF64, FLAC, MP3 or Ogg, told by content. Several channels are averaged. Each call
// throws for a file that is empty, damaged or cut short.
class AudioReader {
 public:
  // With no rate, the file's own.
  explicit AudioReader(const Path& file, std::optional<std::int64_t> rate = std::nullopt);
  AudioReader(AudioReader&&) noexcept;
  ~AudioReader();

  std::int64_t rate() const;
  double stated_length() const;  // at that rate; 0 if the file does not say
  // Fewer only at the end.
  std::vector<float> read(std::int64_t count);

 private:
  class Decoder;
  std::unique_ptr<Decoder> decoder_;
};

// All of it. Throws for more than kMostAudioSamples.
Audio read_audio(const Path& file, std::optional<std::int64_t> rate = std::nullopt);

// By reading it through, so that any damage shows.
double seconds_of_audio(const Path& file);

// In float32.
void write_wav(const Path& file, const Audio& audio);

// Whether the file's extension is that of audio.
bool looks_like_audio(const Path& file);

}  // namespace nndyno
