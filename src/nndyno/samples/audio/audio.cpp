#include "nndyno/samples/audio/audio.h"

#include <fmt/format.h>
#include <sndfile.h>

#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>
#include <numeric>

#include "nndyno/core/text.h"
#include "nndyno/samples/audio/limits.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

using SoundFile = std::unique_ptr<SNDFILE, decltype(&sf_close)>;

Error audio_error(const Path& file, std::string_view cause) {
  return bad_input(fmt::format("{}: {}", file.string(), cause));
}

// libsndfile reads what is left of a WAV file without a word.
bool wav_is_cut_short(std::string_view bytes) {
  constexpr std::uint32_t kUnknownSize = 0x7FFF0000;  // and above: what programs that write to a pipe put
  for (std::size_t at = 12; at + 8 <= bytes.size();) {
    std::uint32_t size = 0;
    std::memcpy(&size, bytes.data() + at + 4, sizeof size);
    if (bytes.substr(at, 4) == "data") return size < kUnknownSize && size > bytes.size() - at - 8;
    at += std::size_t{8} + size + size % 2;
  }
  return true;
}

void check_container(const Path& file) {
  const FileBytes mapped(file);
  std::string_view bytes = mapped.text();
  refuse_lfs_pointer(file, bytes);
  if (bytes.empty()) throw audio_error(file, "is empty");
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WAVE") {
    if (wav_is_cut_short(bytes)) throw audio_error(file, "is cut short; copy it again");
    return;
  }
  if (bytes.starts_with("ID3") && bytes.size() >= 10) {  // a tag, whose size has 7 bits in each byte
    std::size_t size = 0;
    for (const char byte : bytes.substr(6, 4)) size = size << 7 | (byte & 0x7F);
    bytes.remove_prefix(std::min(10 + size, bytes.size()));
  }
  if (!bytes.starts_with("fLaC")) {
    throw audio_error(file, "is neither WAV nor FLAC; convert it, as with `ffmpeg -i FILE out.wav`");
  }
}

SoundFile open_sound(const Path& file, SF_INFO& info) {
  static std::mutex last_error;  // libsndfile has one for all threads
  const std::scoped_lock lock(last_error);
  SoundFile sound(sf_open(file.c_str(), SFM_READ, &info), sf_close);
  if (!sound) throw audio_error(file, fmt::format("is damaged audio: {}", sf_strerror(nullptr)));
  return sound;
}

}  // namespace

Audio read_audio(const Path& file) {
  check_container(file);
  SF_INFO info{};
  const SoundFile sound = open_sound(file, info);
  if (!is_sample_rate(info.samplerate)) throw audio_error(file, sample_rate_refusal(info.samplerate));
  const auto check_length = [&](std::int64_t frames) {
    if (frames <= kMostAudioSamples / info.channels) return;
    throw audio_error(file, "has more than 2^27 samples in all its channels; cut it into shorter clips");
  };
  const bool stated = info.frames != SF_COUNT_MAX;  // FLAC from a pipe does not state its length
  if (stated) check_length(info.frames);

  Audio audio{.rate = info.samplerate};
  constexpr sf_count_t kBlockFrames = 4096;
  std::vector<float> block(kBlockFrames * info.channels);
  for (sf_count_t frames = 0; (frames = sf_readf_float(sound.get(), block.data(), kBlockFrames)) > 0;) {
    if (sf_error(sound.get()) != SF_ERR_NO_ERROR) break;
    for (sf_count_t i = 0; i < frames; ++i) {
      const float* frame = &block[i * info.channels];
      audio.samples.push_back(std::accumulate(frame, frame + info.channels, 0.0) / info.channels);
      if (!std::isfinite(audio.samples.back())) throw audio_error(file, "has a sample that is not a finite number");
    }
    check_length(std::ssize(audio.samples));
  }
  if (sf_error(sound.get()) != SF_ERR_NO_ERROR || (stated && std::ssize(audio.samples) < info.frames)) {
    throw audio_error(file, "is damaged or cut short; copy it again");
  }
  if (audio.samples.empty()) throw audio_error(file, "has no samples");
  return audio;
}

bool looks_like_audio(const Path& file) {
  // The formats that are not read count too, so that they are refused by name and not taken for raw bytes.
  static const std::vector<std::string> kExtensions =
      split(".wav .wave .flac .mp3 .ogg .opus .m4a .aac .aiff .aif .aifc .caf .au .amr .wma", ' ');
  return std::ranges::count(kExtensions, lowercase(file.extension().string())) > 0;
}

}  // namespace nndyno
