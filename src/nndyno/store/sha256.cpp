#include "nndyno/store/sha256.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "nndyno/os/files.h"

namespace nndyno {
namespace {

std::string digest_of(const EVP_MD* kind, std::string_view prefix, const Path& file) {
  const Descriptor in = open_to_read(file);
  if (!in) throw file_error(file, "open");
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit_ex(context.get(), kind, nullptr);
  EVP_DigestUpdate(context.get(), prefix.data(), prefix.size());
  Bytes block(1 << 16);
  for (std::optional<std::size_t> size; (size = read_some(in, block)) != 0U;) {
    if (!size) throw file_error(file, "read");
    EVP_DigestUpdate(context.get(), block.data(), *size);
  }
  std::vector<unsigned char> digest(EVP_MD_size(kind));
  EVP_DigestFinal_ex(context.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

std::string sha256_of(const Path& file) { return digest_of(EVP_sha256(), "", file); }

std::string git_hash_of(const Path& file) {
  return digest_of(EVP_sha1(), fmt::format("blob {}{}", std::filesystem::file_size(file), '\0'), file);
}

std::string sha256_of_all(const std::vector<Path>& files) {
  std::string hashes;
  for (const Path& file : files) {
    hashes += is_readable_file(file) ? sha256_of(file) : sha256_of_text("");
  }
  return sha256_of_text(hashes);
}

std::string sha256_of_text(std::string_view text) {
  std::array<unsigned char, 32> digest{};
  EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace nndyno
