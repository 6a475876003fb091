// What generate, eval and stress share: finding language models, and starting one in a worker.
#pragma once

#include "nndyno/engine/language/convention.h"
#include "nndyno/engine/session.h"

namespace nndyno {

using TokenIds = std::vector<std::int64_t>;

// As find_models, but a folder stands only for its decoders, and one that has a single decoder gives it its name.
std::vector<ModelPtr> find_decoders(const std::vector<std::string>& sources, Device& device,
                                    const AdapterFormats& adapter_formats);

// From the file, or from the runtime where only that can read it.
Convention convention_of(const Job& job, Device& device);

// Throws bad_input unless the model has room for so many tokens. `need` says what takes them, and `advice` what to do.
void require_room(const Job& job, const Convention& convention, std::int64_t tokens, std::string_view need,
                  std::string_view advice);
// The same, unless it has each of these tokens.
void require_tokens(const Job& job, const Convention& convention, const TokenIds& tokens);

// With room for `capacity` tokens, unless the file has decided that.
protocol::Decoder decoder_of(const Convention& convention, std::int64_t capacity, const Target& target);
// The bytes of the cache of a job that has run, when it holds `length` tokens. Absent if nothing tells.
std::optional<std::int64_t> cache_bytes_of(const Job& job, const protocol::Decoder& decoder, bool in_place,
                                           std::int64_t length);
// For protocol::Compile.
std::vector<TensorInfo> compile_inputs(const Model& model, const protocol::Decoder& decoder);

// Varied, and the same for a seed on any machine. A longer run begins with a shorter one.
TokenIds seeded_tokens(std::int64_t count, std::int64_t vocabulary, std::uint64_t seed);

// Of an array of integers. Each row of its last axis is a sequence.
std::vector<TokenIds> read_token_ids(const Path& file);

// A fresh worker that drives the job's model. What is in force is noted in the job's result.
class DecoderSession : public Session {
 public:
  DecoderSession(Device& device, Job& job, protocol::Decoder decoder);

  const protocol::DecoderStarted& started() const { return started_; }

 private:
  protocol::DecoderStarted started_;
};

}  // namespace nndyno
