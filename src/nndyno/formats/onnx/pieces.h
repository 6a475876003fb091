#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <array>
#include <deque>
#include <ostream>

#include "nndyno/core/tensor.h"

namespace nndyno {

// A message as pieces to be written in turn, so that weights go from the file's mapping straight to the stream.
class Pieces {
 public:
  void add(std::string bytes) { append(std::as_bytes(std::span(owned_.emplace_back(std::move(bytes))))); }

  void add_field(int number, ByteView message, std::string more_fields = {}) {
    add(header(number, message.size() + more_fields.size()));
    append(message);
    add(std::move(more_fields));
  }

  void add_field(int number, const google::protobuf::MessageLite& message) {
    add(header(number, message.ByteSizeLong()));
    add(message.SerializeAsString());
  }

  void write_as_field(int number, std::ostream& out) const {
    out << header(number, size_);
    for (const ByteView piece : pieces_) out.write(reinterpret_cast<const char*>(piece.data()), std::ssize(piece));
  }

 private:
  static std::string header(int number, std::size_t size) {
    using google::protobuf::io::CodedOutputStream;
    std::array<std::uint8_t, 16> bytes{};
    std::uint8_t* end = CodedOutputStream::WriteTagToArray(number << 3 | 2, bytes.data());
    return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
  }

  void append(ByteView piece) {
    pieces_.push_back(piece);
    size_ += piece.size();
  }

  std::deque<std::string> owned_;
  std::vector<ByteView> pieces_;
  std::size_t size_ = 0;
};

}  // namespace nndyno
