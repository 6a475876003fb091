#include "nndyno/store/hub.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/store/download.h"
#include "nndyno/store/home.h"

namespace nndyno {

Path fetch_from_hub(const std::string& name, bool offline, const Observer& observer) {
  std::vector<std::string> parts = split(name.substr(kHubPrefix.size()), '/');
  if (parts.size() >= 3) {
    const auto repository = split(parts[1], '@');
    parts[1] = repository.front();
    parts.insert(parts.begin() + 2, {"resolve", repository.size() > 1 ? repository.back() : "main"});
  }
  if (parts.size() < 3 || std::ranges::any_of(parts, [](const auto& part) { return part.empty() || part == ".."; })) {
    throw bad_input(name + " does not name a file on Hugging Face; write hf:OWNER/REPO/FILE");
  }

  Path file = cache_home() / "models" / join(parts, "/");
  if (std::filesystem::is_regular_file(file)) return file;
  if (offline) throw bad_input(name + " is not in the cache, and --offline forbids downloading it");

  const Path repository = cache_home() / "models" / parts[0] / parts[1];
  const Descriptor lock = lock_exclusively(repository / "lock", "another download of " + name, observer);
  if (std::filesystem::is_regular_file(file)) return file;

  Download request{environment("HF_ENDPOINT").value_or("https://huggingface.co"), name};
  if (request.url.ends_with('/')) request.url.pop_back();
  for (const std::string& part : parts) request.url += "/" + url_escaped(part);
  if (const auto token = environment("HF_TOKEN")) request.headers.push_back("Authorization: Bearer " + *token);
  observer.notice(fmt::format("downloading {} to {}", name, file.string()));
  try {
    download(request, repository / "partial", observer);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    throw bad_input(fmt::format("{}; check the name, and set HF_TOKEN for a private or gated model", error.what()));
  }
  std::filesystem::create_directories(file.parent_path());
  std::filesystem::rename(repository / "partial", file);
  return file;
}

}  // namespace nndyno
