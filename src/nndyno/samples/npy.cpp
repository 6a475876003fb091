#include "nndyno/samples/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/os/encodings.h"
#include "nndyno/store/zip.h"

namespace nndyno {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMostDimensions = 64;

constexpr std::array<std::pair<std::string_view, DType>, 14> kCodes{{{"f4", DType::float32},
                                                                     {"f2", DType::float16},
                                                                     {"f8", DType::float64},
                                                                     {"i1", DType::int8},
                                                                     {"i2", DType::int16},
                                                                     {"i4", DType::int32},
                                                                     {"i8", DType::int64},
                                                                     {"u1", DType::uint8},
                                                                     {"u2", DType::uint16},
                                                                     {"u4", DType::uint32},
                                                                     {"u8", DType::uint64},
                                                                     {"b1", DType::bool_},
                                                                     {"c8", DType::complex64},
                                                                     {"c16", DType::complex128}}};

struct Layout {
  DType dtype = DType::other;
  std::size_t item_size = 0;
  std::size_t word_size = 0;  // the unit to which byte order applies
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

std::string_view text_of(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// What follows `key` in the header's Python dictionary.
std::string_view value_after(std::string_view header, std::string_view key) {
  const auto colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) throw bad_input(fmt::format("its header has no {}", key));
  return trim(header.substr(colon + 1));
}

void read_type(std::string_view value, Layout& layout) {
  if (value.starts_with('[')) throw bad_input("it holds a structured array; save a plain one");
  const auto end = value.find_first_of("'\"", 1);
  if (end == std::string_view::npos || end < 3) throw bad_input("its header has no valid descr");
  const std::string_view code = value.substr(2, end - 2);
  layout.big_endian = value[1] == '>';
  if (code.starts_with('O')) throw bad_input("it holds pickled objects; save numbers, or strings with astype(str)");
  const auto length = parse_integer(code.substr(1));
  if ((code.starts_with('S') || code.starts_with('U')) && length > 0 && length < (1 << 20)) {
    layout.dtype = DType::string;
    layout.word_size = code.starts_with('U') ? 4 : 1;
    layout.item_size = *length * layout.word_size;
    return;
  }
  const auto* known = std::ranges::find(kCodes, code, [](const auto& entry) { return entry.first; });
  if (known == kCodes.end()) throw bad_input(fmt::format("its type, {}, is not one that models take", code));
  layout.dtype = known->second;
  layout.item_size = element_size(layout.dtype);
  layout.word_size = layout.item_size / (is_complex(layout.dtype) ? 2 : 1);
}

// Takes the header off the front of `bytes`.
Layout take_header(ByteView& bytes) {
  if (!is_npy(bytes)) throw bad_input(bytes.empty() ? "it is empty" : "it is not a NumPy array file");
  const std::size_t start = bytes.size() > 6 && bytes[6] == std::byte{1} ? 10 : 12;
  std::uint32_t length = 0;
  if (bytes.size() >= start) std::memcpy(&length, &bytes[8], start - 8);
  if (bytes.size() < start + length) throw bad_input("it is cut short in its header");
  const std::string_view header = text_of(bytes.subspan(start, length));
  bytes = bytes.subspan(start + length);

  Layout layout;
  read_type(value_after(header, "descr"), layout);
  layout.fortran_order = value_after(header, "fortran_order").starts_with("True");
  const std::string_view shape = value_after(header, "shape");
  if (!shape.starts_with('(')) throw bad_input("its header has no valid shape");
  std::string_view sizes = trim(shape.substr(1, shape.find(')') - 1));
  if (sizes.ends_with(',')) sizes.remove_suffix(1);
  layout.shape = parse_shape(sizes);
  if (layout.shape.size() > kMostDimensions) throw bad_input("it has more than 64 dimensions");
  return layout;
}

Bytes to_row_major(ByteView data, const Layout& layout) {
  Bytes rows(data.size());
  const std::size_t count = data.size() / layout.item_size;
  for (std::size_t from = 0; from < count; ++from) {
    std::size_t to = 0;
    std::size_t rest = from;
    for (const std::int64_t size : layout.shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::memcpy(&rows[to * layout.item_size], &data[from * layout.item_size], layout.item_size);
  }
  return rows;
}

std::string utf8_of(ByteView utf32) {
  auto text = to_utf8(text_of(utf32), "UTF-32LE");
  require(text.has_value(), "it holds a string that is not Unicode");
  return std::move(*text);
}

Bytes strings_of(ByteView data, const Layout& layout) {
  std::vector<std::string> strings;
  for (std::size_t at = 0; at < data.size(); at += layout.item_size) {
    const ByteView item = data.subspan(at, layout.item_size);
    std::string text = layout.word_size == 4 ? utf8_of(item) : std::string(text_of(item));
    text.erase(text.find_last_not_of('\0') + 1);
    strings.push_back(std::move(text));
  }
  return pack_strings(strings);
}

void check_length(const Layout& layout, ByteView bytes) {
  const std::size_t needed = element_count(layout.shape) * layout.item_size;
  if (bytes.size() != needed) {
    throw bad_input(fmt::format("it is {}: its shape, {}, needs {} bytes, and it has {}",
                                bytes.size() < needed ? "cut short" : "too long", shape_text(layout.shape), needed,
                                bytes.size()));
  }
}

Tensor decode(const Layout& layout, ByteView bytes) {
  check_length(layout, bytes);
  Bytes data = layout.fortran_order ? to_row_major(bytes, layout) : Bytes(bytes.begin(), bytes.end());
  for (std::size_t at = 0; layout.big_endian && at < data.size(); at += layout.word_size) {
    std::ranges::reverse(std::span(data).subspan(at, layout.word_size));
  }
  if (layout.dtype == DType::string) data = strings_of(data, layout);
  return {{.dtype = layout.dtype, .shape = layout.shape}, std::move(data)};
}

ByteView take_data(const Layout& layout, ByteView& bytes) {
  const ByteView data =
      bytes.first(std::min<std::size_t>(bytes.size(), element_count(layout.shape) * layout.item_size));
  check_length(layout, data);
  bytes = bytes.subspan(data.size());
  return data;
}

Bytes with_header(std::string_view descr, const Shape& shape, ByteView data) {
  constexpr std::size_t kPrefix = 10;
  constexpr std::size_t kAlignment = 64;
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{})}}", descr,
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.append(kAlignment - 1 - (kPrefix + header.size()) % kAlignment, ' ') += '\n';
  header = std::string(kMagic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
           static_cast<char>(header.size() / 256) + header;
  Bytes bytes(header.size() + data.size());
  std::ranges::copy(data, std::ranges::copy(std::as_bytes(std::span(header)), bytes.begin()).out);
  return bytes;
}

}  // namespace

bool is_npy(ByteView bytes) { return text_of(bytes).starts_with(kMagic); }

Tensor parse_npy(ByteView bytes, const std::string& source) {
  try {
    const Layout layout = take_header(bytes);
    return decode(layout, bytes);
  } catch (const Error& error) {
    throw bad_input(fmt::format("{}: {}", source, error.what()));
  }
}

Tensor read_npy(const Path& file) { return parse_npy(FileBytes(file).bytes(), file); }

Tensor take_npy(ByteView& bytes) {
  const Layout layout = take_header(bytes);
  return decode(layout, take_data(layout, bytes));
}

void skip_npy(ByteView& bytes) {
  const Layout layout = take_header(bytes);
  take_data(layout, bytes);
}

ArrayRows npy_rows(const Path& file) {
  const FileBytes whole(file);
  ByteView data = whole.bytes();
  Layout layout;
  try {
    layout = take_header(data);
    check_length(layout, data);
  } catch (const Error& error) {
    throw bad_input(fmt::format("{}: {}", file.string(), error.what()));
  }
  if (layout.fortran_order || layout.shape.empty()) return rows_of(read_npy(file));
  ArrayRows rows{{.dtype = layout.dtype, .shape = layout.shape}};
  layout.shape.erase(layout.shape.begin());
  // Read, and not mapped: mapped pages would stay resident.
  rows.row = [file, layout, start = whole.bytes().size() - data.size()](std::size_t i) {
    Bytes bytes(element_count(layout.shape) * layout.item_size);
    std::ifstream in(file, std::ios::binary);
    in.seekg(static_cast<std::streamoff>(start + i * bytes.size()));
    if (!in.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) throw file_error(file, "read");
    return decode(layout, bytes);
  };
  return rows;
}

std::vector<Tensor> read_npz(const Path& file) {
  const ZipFile archive(file);
  std::vector<std::string> names = archive.file_names();
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".npy"); });
  std::uint64_t room = ZipFile::kMostEntryBytes;
  for (const std::string& name : names) {
    if (__builtin_sub_overflow(room, archive.stated_size(name), &room)) {
      throw bad_input(file.string() + " unpacks to more than 4 GiB; give each array as a .npy file");
    }
  }
  std::vector<Tensor> tensors;
  for (const std::string& name : names) {
    tensors.push_back(parse_npy(archive.read(name), fmt::format("{}: {}", file.string(), name)));
    tensors.back().info.name = name.substr(0, name.size() - 4);
  }
  if (tensors.empty()) throw bad_input(file.string() + " holds no arrays");
  return tensors;
}

Bytes npy_bytes(const Tensor& tensor) {
  const auto& [dtype, shape] = std::tie(tensor.info.dtype, tensor.info.shape);
  if (dtype == DType::bfloat16)
    return npy_bytes(tensor_of_numbers({.dtype = DType::float32, .shape = shape}, real_values(tensor)));
  if (dtype == DType::string) {
    const auto strings = unpack_strings(tensor.data);
    std::size_t width = 1;
    for (const std::string& text : strings) width = std::max(width, text.size());
    std::string padded;
    for (const std::string& text : strings) padded.append(text).append(width - text.size(), '\0');
    return with_header(fmt::format("|S{}", width), shape, std::as_bytes(std::span(padded)));
  }
  const auto* known = std::ranges::find(kCodes, dtype, [](const auto& entry) { return entry.second; });
  if (known == kCodes.end())
    throw bad_input(fmt::format("'{}' is not a tensor of a type that NumPy has", tensor.info.name));
  return with_header(fmt::format("{}{}", element_size(dtype) == 1 ? '|' : '<', known->first), shape, tensor.data);
}

void write_npy(const Path& file, const Tensor& tensor) { write_file(file, npy_bytes(tensor)); }

}  // namespace nndyno
