#include "nndyno/core/composite.h"

#include <algorithm>
#include <cstring>

#include "nndyno/core/wording.h"

namespace nndyno {
namespace {

// The data is packed strings: one of these, and then for each part its type with its shape, and its data.
constexpr std::string_view kSequenceTag = "nndyno sequence";
constexpr std::string_view kMapTag = "nndyno map";

std::string string_of(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

Tensor part_of(const std::string& head, const std::string& data) {
  Shape numbers(head.size() / sizeof(std::int64_t));
  require(!numbers.empty(), "a sequence or a map is damaged");
  std::memcpy(numbers.data(), head.data(), numbers.size() * sizeof(std::int64_t));
  require(numbers[0] >= 0 && numbers[0] <= static_cast<int>(DType::complex128), "a sequence or a map is damaged");
  const ByteView bytes = std::as_bytes(std::span(data));
  Tensor part{{.dtype = static_cast<DType>(numbers[0]), .shape = {numbers.begin() + 1, numbers.end()}},
              {bytes.begin(), bytes.end()}};
  check_data(part.info, part.data);
  return part;
}

Tensor joined(std::vector<Tensor> parts) {
  Tensor whole{{.dtype = DType::float32, .shape = {0}}};
  bool alike = !parts.empty();
  for (Tensor& part : parts) {
    part = as_plain(std::move(part));
    alike = alike && part.info.shape == parts[0].info.shape;
    if (whole.data.empty()) whole.info.dtype = part.info.dtype;
    require(part.data.empty() || part.info.dtype == whole.info.dtype, "a sequence holds tensors of several types");
    whole.info.shape[0] += element_count(part.info.shape);
    whole.data.insert(whole.data.end(), part.data.begin(), part.data.end());
  }
  if (alike) {
    whole.info.shape = parts[0].info.shape;
    whole.info.shape.insert(whole.info.shape.begin(), std::ssize(parts));
  }
  return whole;
}

}  // namespace

bool is_composite(DType dtype, ByteView data) {
  const auto has_tag = [&](std::string_view tag) {
    return data.size() >= 4 + tag.size() && string_of(data.subspan(4, tag.size())) == tag;
  };
  return dtype == DType::other && (has_tag(kSequenceTag) || has_tag(kMapTag));
}

Tensor packed(const Composite& composite, std::string name) {
  std::vector<std::string> strings{std::string(composite.is_map ? kMapTag : kSequenceTag)};
  for (const Tensor& part : composite.parts) {
    require(part.data.size() <= UINT32_MAX, "a part of a sequence or a map is larger than 4 GiB");
    Shape head = part.info.shape;
    head.insert(head.begin(), static_cast<std::int64_t>(part.info.dtype));
    strings.push_back(string_of(std::as_bytes(std::span(head))));
    strings.push_back(string_of(part.data));
  }
  return {{.name = std::move(name)}, pack_strings(strings)};
}

Composite unpacked(ByteView data) {
  const std::vector<std::string> strings = unpack_strings(data);
  require(strings.size() % 2 == 1 && (strings[0] != kMapTag || strings.size() == 5), "a sequence or a map is damaged");
  Composite composite{.is_map = strings[0] == kMapTag};
  for (std::size_t i = 1; i < strings.size(); i += 2) composite.parts.push_back(part_of(strings[i], strings[i + 1]));
  return composite;
}

Tensor as_plain(Tensor tensor) {
  if (!is_composite(tensor)) return tensor;
  Composite composite = unpacked(tensor.data);
  Tensor plain = composite.is_map ? as_plain(std::move(composite.parts[1])) : joined(std::move(composite.parts));
  plain.info.name = std::move(tensor.info.name);
  return plain;
}

std::string value_text(const Tensor& tensor) {
  if (!is_composite(tensor)) return type_text(tensor.info);
  const Composite composite = unpacked(tensor.data);
  return composite.is_map ? "a map of " + std::to_string(element_count(composite.parts[0].info.shape))
                          : "a sequence of " + std::to_string(composite.parts.size());
}

}  // namespace nndyno
