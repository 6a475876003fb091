#include "nndyno/os/symbols.h"

#include <cxxabi.h>
#include <elf.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <sstream>

#include "nndyno/os/file.h"

namespace nndyno {
namespace {

template <class T>
T read_at(ByteView file, std::uint64_t offset) {
  T value{};
  if (offset > file.size() || file.size() - offset < sizeof value) throw bad_input("the library is cut short");
  std::memcpy(&value, file.data() + offset, sizeof value);
  return value;
}

std::optional<std::string> symbol_at(const FileBytes& file, std::uint64_t address) {
  const auto header = read_at<Elf64_Ehdr>(file.bytes(), 0);
  if (!file.text().starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) return std::nullopt;
  const auto section = [&](std::uint64_t index) {
    return read_at<Elf64_Shdr>(file.bytes(), header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::uint64_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    for (std::uint64_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(file.bytes(), table.sh_offset + at);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || address - symbol.st_value >= symbol.st_size) continue;
      const std::string_view name = file.text().substr(
          std::min<std::uint64_t>(section(table.sh_link).sh_offset + symbol.st_name, file.text().size()));
      return std::string(name.substr(0, name.find('\0')));
    }
  }
  return std::nullopt;
}

std::string demangled(const std::string& name) {
  constexpr std::size_t kLongest = 160;  // templates make names of thousands of characters
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  const std::string whole = text ? text.get() : name;
  return whole.size() > kLongest ? whole.substr(0, kLongest) + "..." : whole;
}

}  // namespace

std::string describe_frame(const std::string& module, std::uint64_t offset, const std::optional<Path>& file) {
  if (module.empty()) return "code that is in no file";
  std::ostringstream text;
  text << Path(module).filename().string() << "+0x" << std::hex << offset;
  std::string place = text.str();
  if (!file) return place;
  try {
    const auto symbol = symbol_at(FileBytes(*file), offset);
    return symbol ? demangled(*symbol) + " (" + place + ")" : place;
  } catch (const Error&) {
    return place;
  }
}

}  // namespace nndyno
