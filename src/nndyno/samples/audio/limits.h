#pragma once

#include <cstdint>
#include <string>

namespace nndyno {

inline constexpr std::int64_t kMostAudioSamples = std::int64_t{1} << 27;

inline bool is_sample_rate(std::int64_t rate) { return rate >= 1000 && rate <= 768'000; }

inline std::string sample_rate_refusal(std::int64_t rate) {
  return "a sample rate of " + std::to_string(rate) + " Hz is not from 1,000 to 768,000";
}

}  // namespace nndyno
