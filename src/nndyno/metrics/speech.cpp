#include "nndyno/metrics/speech.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "nndyno/core/text.h"

namespace nndyno {
namespace {

constexpr std::size_t kAmplitudes = 40;
constexpr std::size_t kLogF0 = 47;
constexpr std::size_t kVoicing = 48;

using Frame = std::span<const double>;

// The RMS of the differences that `compare` picks from each pair of frames.
template <class Compare>
double frame_rms(const Sequence& actual, const Sequence& expected, Compare compare) {
  double squares = 0;
  double count = 0;
  for (std::size_t step = 0; step < actual.size(); ++step) {
    for (std::size_t at = 0; at < kSpeechStepSize; at += kSpeechFrameSize) {
      compare(Frame(actual[step]).subspan(at), Frame(expected[step]).subspan(at), [&](double difference) {
        squares += difference * difference;
        ++count;
      });
    }
  }
  return count == 0 ? 0 : std::sqrt(squares / count);
}

std::vector<std::ptrdiff_t> phones_of(const Sequence& sequence, std::ptrdiff_t for_nan) {
  std::vector<std::ptrdiff_t> phones;
  for (const auto& scores : sequence) {
    const bool broken = std::ranges::any_of(scores, [](double score) { return std::isnan(score); });
    phones.push_back(broken ? for_nan : std::ranges::max_element(scores) - scores.begin());
  }
  return phones;
}

}  // namespace

double mel_cep_distortion(const Sequence& actual, const Sequence& expected) {
  return frame_rms(actual, expected, [](Frame got, Frame wanted, auto add) {
    for (std::size_t i = 1; i < kAmplitudes; ++i) add(got[i] - wanted[i]);
  });
}

double log_f0_error(const Sequence& actual, const Sequence& expected) {
  return frame_rms(actual, expected, [](Frame got, Frame wanted, auto add) {
    if (std::isnan(got[kVoicing])) add(got[kVoicing]);  // or it would pass as unvoiced
    if (got[kVoicing] > 0 && wanted[kVoicing] > 0) add(got[kLogF0] - wanted[kLogF0]);
  });
}

double phone_error_rate(const Sequence& actual, const Sequence& expected) {
  const std::size_t errors = edit_distance(phones_of(actual, -1), phones_of(expected, -2));
  return 100.0 * static_cast<double>(errors) / static_cast<double>(actual.size());
}

}  // namespace nndyno
