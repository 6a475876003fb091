#include "nndyno/samples/audio/container.h"

#include <fmt/format.h>

#include <cstring>

#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

// The bytes must hold it.
template <class Number>
Number number_in_header(std::string_view bytes, std::size_t at) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + at, sizeof number);
  return number;
}

// RF64 has the size of its data in a chunk of its own.
bool wav_is_cut_short(std::string_view bytes) {
  constexpr std::uint32_t kUnknownSize = 0x7FFF0000;  // and above: what programs that write to a pipe put
  std::uint64_t long_size = 0;
  for (std::size_t at = 12; at + 8 <= bytes.size();) {
    const auto size = number_in_header<std::uint32_t>(bytes, at + 4);
    const std::string_view kind = bytes.substr(at, 4);
    if (kind == "ds64" && at + 24 <= bytes.size()) long_size = number_in_header<std::uint64_t>(bytes, at + 16);
    if (kind == "data") return (size < kUnknownSize ? size : long_size) > bytes.size() - at - 8;
    at += std::size_t{8} + size + size % 2;
  }
  return true;
}

// The last page must be whole, and say that it is the last.
bool ogg_is_cut_short(std::string_view bytes) {
  constexpr std::size_t kHeader = 27;
  constexpr char kLastPage = 4;
  const std::string_view page = bytes.substr(bytes.rfind("OggS"));
  if (page.size() < kHeader || (page[5] & kLastPage) == 0) return true;
  const auto segments = static_cast<unsigned char>(page[kHeader - 1]);
  std::size_t size = kHeader + segments;
  for (const unsigned char segment : page.substr(kHeader, segments)) size += segment;
  return size > page.size();
}

std::string_view without_tag(std::string_view bytes) {
  if (!bytes.starts_with("ID3") || bytes.size() < 10) return bytes;
  std::size_t size = 0;
  for (const char byte : bytes.substr(6, 4)) size = size << 7 | (byte & 0x7F);
  bytes.remove_prefix(std::min(10 + size, bytes.size()));
  return bytes.substr(std::min(bytes.find_first_not_of('\0'), bytes.size()));
}

// AAC's frames begin alike, but name no layer.
bool is_mp3(std::string_view bytes) {
  return bytes.size() >= 2 && bytes[0] == '\xFF' && (bytes[1] & 0xE0) == 0xE0 && (bytes[1] & 0x06) != 0;
}

}  // namespace

Error audio_error(const Path& file, std::string_view cause) {
  return bad_input(fmt::format("{}: {}", file.string(), cause));
}

bool check_audio_container(const Path& file) {
  const FileBytes mapped(file);
  std::string_view bytes = mapped.text();
  refuse_lfs_pointer(file, bytes);
  if (bytes.empty()) throw audio_error(file, "is empty");
  const bool wav =
      (bytes.starts_with("RIFF") || bytes.starts_with("RF64")) && bytes.size() >= 12 && bytes.substr(8, 4) == "WAVE";
  if (wav || bytes.starts_with("OggS")) {
    if (wav ? wav_is_cut_short(bytes) : ogg_is_cut_short(bytes)) throw audio_error(file, "is cut short; copy it again");
    return true;
  }
  bytes = without_tag(bytes);
  if (bytes.starts_with("fLaC")) return true;
  if (!is_mp3(bytes))
    throw audio_error(file, "is not WAV, FLAC, MP3 or Ogg; convert it, as with `ffmpeg -i FILE out.wav`");
  const std::string_view first_frame = bytes.substr(0, 64);  // which counts the others, if it has either mark
  return first_frame.find("Xing") != std::string_view::npos || first_frame.find("Info") != std::string_view::npos;
}

}  // namespace nndyno
