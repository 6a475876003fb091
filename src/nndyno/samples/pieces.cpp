// How the preparer takes a clip in chunks or in windows.
#include <algorithm>
#include <cmath>

#include "nndyno/core/wording.h"
#include "nndyno/samples/audio/cutter.h"
#include "nndyno/samples/prepare/roles.h"
#include "nndyno/samples/preparer.h"

namespace nndyno {

// Makes a sample's inputs again and again, each time with the next piece of each of its clips.
class Preparer::PieceMaker {
 public:
  PieceMaker(const Preparer& preparer, RawSample sample, std::uint64_t seed)
      : preparer_(preparer), sample_(std::move(sample)), seed_(seed) {
    const auto hop = preparer.stream_ ? std::optional(preparer.stream_->hop) : std::nullopt;
    for (SamplePart& part : sample_) {
      if (!std::holds_alternative<AudioFile>(part.value)) continue;
      cutters_.emplace_back(&part, Cutter(AudioReader(part.source, preparer.audio_rate()), *preparer.window_, hop));
    }
    require(hop || cutters_.size() == 1, "only one --input can be audio that is taken in windows");
  }

  std::optional<Inputs> next_inputs() {
    std::size_t ended = 0;
    for (auto& [part, cutter] : cutters_) {
      std::optional<Audio> piece = cutter.next();
      if (piece) part->value = std::move(*piece);
      ended += piece ? 0 : 1;
    }
    if (ended == 0) return preparer_.make_whole(sample_, seed_);
    require(ended == cutters_.size(), cutters_.front().first->source + ": the clips of a sample differ in length");
    return std::nullopt;
  }

  std::optional<Piece> next() {
    std::optional<Inputs> inputs = next_inputs();
    if (!inputs) return std::nullopt;
    Piece piece{{std::move(inputs->tensors)}, inputs->seconds};
    const std::optional<Stream>& stream = preparer_.stream_;
    if (!stream) return piece;
    piece.step.continues = std::exchange(begun_, true);
    piece.step.reset = !piece.step.continues && preparer_.model_.keeps_state;
    piece.step.carry = stream->carry;
    piece.seconds = static_cast<double>(stream->hop) / static_cast<double>(*preparer_.audio_rate());
    return piece;
  }

  bool one_window() const { return !preparer_.stream_ && cutters_.front().second.ended(); }
  const std::string& file() const { return cutters_.front().first->source; }

 private:
  const Preparer& preparer_;
  RawSample sample_;
  std::uint64_t seed_;
  std::vector<std::pair<SamplePart*, Cutter>> cutters_;
  bool begun_ = false;
};

void Preparer::plan_pieces() {
  stream_ = stream_of(shaped_, options_, model_, *audio_);
  if (stream_) {
    window_ = stream_->window;
    add_first_state(options_, *stream_, shaped_);
  } else if (model_.window_seconds) {
    const auto wave = std::ranges::find(shaped_, Role::data, role_of);
    require(wave != shaped_.end(), "the model has no input for a clip");
    window_ = audio_->room_in(*wave).value_or(std::llround(*model_.window_seconds * audio_->rate()));
  }
  require(!window_ || batch_ == 1, "the model takes a clip in pieces, and so cannot take a batch of clips");
}

Inputs Preparer::make_in_pieces(const RawSample& sample, std::uint64_t seed) const {
  PieceMaker maker(*this, sample, seed);
  Inputs first = maker.next_inputs().value();
  if (maker.one_window()) return first;
  first.seconds = seconds_of_audio(maker.file());
  first.clip = {stream_.has_value(), [this, sample, seed] {
                  return Pieces([own = std::make_shared<PieceMaker>(*this, sample, seed)] { return own->next(); });
                }};
  return first;
}

}  // namespace nndyno
