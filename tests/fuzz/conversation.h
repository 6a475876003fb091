#pragma once

#include "fuzz/fuzz.h"
#include "nndyno/protocol/wire.h"
#include "nndyno/worker/server.h"

namespace nndyno::fuzz {

// A worker in this process, with the fake adapter's model compiled: y = x, on four floats.
class Conversation {
 public:
  Conversation() { must(!failure_of(open()) && !failure_of(load()) && !failure_of(protocol::Compile{}), "no model"); }

  template <class Request>
  std::optional<std::string> failure_of(const Request& request) {
    const protocol::Frame sent{protocol::frame(protocol::request_type<Request>(), request)};
    protocol::Frame answer;
    answer_(sent.header().type, sent.payload(), [&](const std::vector<ByteView>& parts) {
      for (const ByteView part : parts) protocol::append(answer.bytes, part.data(), part.size());
    });
    if (answer.header().type == static_cast<std::uint32_t>(protocol::Answer::failure))
      return protocol::decode_whole<protocol::Failure>(answer.payload()).message;
    protocol::decode_whole<typename Request::Reply>(answer.payload());
    return std::nullopt;
  }

  static protocol::Open open() { return {NNDYNO_FAKE_ADAPTER}; }
  static protocol::Load load() {
    static const Path kModel = saved("model.onnx", "any");
    return {{.path = kModel, .format = "onnx"}};
  }
  static protocol::Step step() { return {{{{.name = "x", .dtype = DType::float32, .shape = {1, 4}}, Bytes(16)}}}; }
  static protocol::Decoder decoder() {
    const protocol::DecoderInput tokens{step().inputs.front().info, protocol::Feed::tokens};
    return {.main = {.most_tokens = 1, .inputs = {tokens}}, .logits = {.name = "y"}, .rewinds = true, .capacity = 8};
  }

 private:
  worker::Answerer answer_ = worker::new_server();
};

}  // namespace nndyno::fuzz
