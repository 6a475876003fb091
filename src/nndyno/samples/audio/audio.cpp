#include "nndyno/samples/audio/audio.h"

#include <fmt/format.h>
#include <sndfile.h>

#include <cmath>
#include <memory>
#include <mutex>
#include <numeric>

#include "nndyno/core/text.h"
#include "nndyno/samples/audio/container.h"
#include "nndyno/samples/audio/limits.h"
#include "nndyno/samples/audio/resample.h"

namespace nndyno {
namespace {

using SoundFile = std::unique_ptr<SNDFILE, decltype(&sf_close)>;

SoundFile open_sound(const Path& file, SF_INFO& info) {
  static std::mutex last_error;  // libsndfile has one for all threads
  const std::scoped_lock lock(last_error);
  SoundFile sound(sf_open(file.c_str(), SFM_READ, &info), sf_close);
  if (!sound) throw audio_error(file, fmt::format("is damaged audio: {}", sf_strerror(nullptr)));
  return sound;
}

}  // namespace

class AudioReader::Decoder {
 public:
  Decoder(const Path& file, std::optional<std::int64_t> rate)
      : file_(file), exact_(check_audio_container(file)), sound_(open_sound(file, info_)) {
    if (!is_sample_rate(info_.samplerate)) throw audio_error(file, sample_rate_refusal(info_.samplerate));
    rate_ = rate.value_or(info_.samplerate);
    if (rate_ != info_.samplerate) resampler_.emplace(info_.samplerate, rate_);
    exact_ &= info_.frames != SF_COUNT_MAX;  // FLAC from a pipe does not state its length
  }

  std::int64_t rate() const { return rate_; }
  double stated_length() const { return exact_ ? static_cast<double>(info_.frames) * rate_ / info_.samplerate : 0; }

  std::vector<float> read(std::int64_t count) {
    while (std::ssize(ready_) - taken_ < count && !ended_) decode();
    const auto first = ready_.begin() + taken_;
    taken_ = std::min(taken_ + count, std::ssize(ready_));
    return {first, ready_.begin() + taken_};
  }

 private:
  void decode() {
    constexpr sf_count_t kBlock = 1 << 15;
    const int channels = info_.channels;
    block_.resize(kBlock);
    const sf_count_t frames = sf_readf_float(sound_.get(), block_.data(), kBlock / channels);
    frames_ += frames;
    ended_ = frames <= 0;
    if (sf_error(sound_.get()) != SF_ERR_NO_ERROR || (ended_ && exact_ && frames_ < info_.frames))
      throw audio_error(file_, "is damaged or cut short; copy it again");
    if (frames_ == 0) throw audio_error(file_, "has no samples");
    for (sf_count_t i = 0; i < frames && channels > 1; ++i)
      block_[i] = std::accumulate(&block_[i * channels], &block_[i * channels] + channels, 0.0) / channels;
    block_.resize(frames);
    if (!std::ranges::all_of(block_, [](float sample) { return std::isfinite(sample); }))
      throw audio_error(file_, "has a sample that is not a finite number");
    ready_.erase(ready_.begin(), ready_.begin() + std::exchange(taken_, 0));
    if (resampler_) return resampler_->add(block_, ready_);
    ready_.insert(ready_.end(), block_.begin(), block_.end());
  }

  Path file_;
  bool exact_;
  SF_INFO info_{};
  SoundFile sound_;
  std::int64_t rate_ = 0;
  std::optional<Resampler> resampler_;
  std::vector<float> block_;
  std::vector<float> ready_;
  std::int64_t taken_ = 0;  // of those that are ready
  std::int64_t frames_ = 0;
  bool ended_ = false;
};

AudioReader::AudioReader(const Path& file, std::optional<std::int64_t> rate)
    : decoder_(std::make_unique<Decoder>(file, rate)) {}
AudioReader::AudioReader(AudioReader&&) noexcept = default;
AudioReader::~AudioReader() = default;

std::int64_t AudioReader::rate() const { return decoder_->rate(); }
double AudioReader::stated_length() const { return decoder_->stated_length(); }
std::vector<float> AudioReader::read(std::int64_t count) { return decoder_->read(count); }

Audio read_audio(const Path& file, std::optional<std::int64_t> rate) {
  AudioReader reader(file, rate);
  const Error too_long = audio_error(file, "has more than 2^27 samples, which is too long for one run; cut it shorter");
  if (reader.stated_length() > kMostAudioSamples) throw Error(too_long);
  Audio audio{reader.read(kMostAudioSamples + 1), reader.rate()};
  if (std::ssize(audio.samples) > kMostAudioSamples) throw Error(too_long);
  return audio;
}

double seconds_of_audio(const Path& file) {
  AudioReader reader(file);
  std::size_t length = 0;
  while (const std::size_t more = reader.read(1 << 15).size()) length += more;
  return static_cast<double>(length) / static_cast<double>(reader.rate());
}

void write_wav(const Path& file, const Audio& audio) {
  SF_INFO info{.samplerate = static_cast<int>(audio.rate), .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_FLOAT};
  const SoundFile sound(sf_open(file.c_str(), SFM_WRITE, &info), sf_close);
  const sf_count_t count = std::ssize(audio.samples);
  if (!sound || sf_write_float(sound.get(), audio.samples.data(), count) != count)
    throw audio_error(file, fmt::format("cannot be written: {}", sf_strerror(sound.get())));
}

bool looks_like_audio(const Path& file) {
  // The formats that are not read count too, so that they are refused by name and not taken for raw bytes.
  static const std::vector<std::string> kExtensions =
      split(".wav .wave .flac .mp3 .ogg .oga .opus .rf64 .m4a .aac .aiff .aif .aifc .caf .au .amr .wma", ' ');
  return std::ranges::count(kExtensions, lowercase(file.extension().string())) > 0;
}

}  // namespace nndyno
