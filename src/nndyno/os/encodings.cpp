#include "nndyno/os/encodings.h"

#include <iconv.h>

#include <cstdint>

#include "nndyno/core/error.h"

namespace nndyno {

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  std::string text(bytes.size() / 2 * 3, '\0');
  auto* const converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw bad_input(std::string("this system's iconv cannot read ") + encoding + "; save the text as UTF-8");
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  ::iconv(converter, &from, &unread, &to, &room);
  ::iconv_close(converter);
  text.resize(text.size() - room);
  text.shrink_to_fit();
  return unread == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace nndyno
