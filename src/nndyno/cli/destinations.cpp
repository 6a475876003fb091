#include "nndyno/cli/destinations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "nndyno/core/wording.h"
#include "nndyno/formats/format.h"
#include "nndyno/os/files.h"
#include "nndyno/store/folder.h"
#include "nndyno/tasks/registry.h"

namespace nndyno::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kSniffed = 4096;

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_result(std::string_view start) { return holds(start, "\"schema\":") && holds(start, "\"nndyno_version\":"); }

bool is_our_table(std::string_view start) {
  static constexpr std::array kHeaders{
      "name,target,device,",   "name,target,operator,", "model,target,layers,runs,", "node,type,tensor,",
      "model,signature,role,", "platform,model,soc,",   "runtime,version,default,",  "target,version,default,"};
  if (start.starts_with("device,")) start.remove_prefix(7);
  return std::ranges::any_of(kHeaders, [&](const char* header) { return start.starts_with(header); });
}

bool is_ours(const Path& file) {
  static constexpr std::array kSigns{" · nndyno</title>",          "<testsuites name=\"nndyno ",
                                     "\"executable\": \"nndyno\"", "\n#name,backend,latency block,",
                                     "\"benchmarkModel\": ",       "\"start_is_measured\": "};
  if (!is_readable_file(file)) return false;
  const FileBytes bytes(file);
  const std::string_view start = bytes.text().substr(0, kSniffed);
  return is_result(start) || is_our_table(start) || bytes.text().ends_with(kMarkdownMark) || are_predictions(start) ||
         std::ranges::any_of(kSigns, [&](const char* sign) { return holds(start, sign); });
}

// `--json a.onnx b.onnx` is an easy slip, and all that we write is text.
bool is_plainly_data(const Path& file) {
  const FileBytes bytes(file);
  const std::string_view start = bytes.text().substr(0, kSniffed);
  const bool suite = holds(start, "\"models\"") && !holds(start, "\"schema\"");
  return looks_like_model(file) || suite || start.find('\0') != std::string_view::npos;
}

bool same_file(const Path& a, const Path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) || behind_links(a) == behind_links(b);
}

// That path with no links in it, and each folder above it up to `top`. Empty if it lies elsewhere.
std::vector<Path> way_up(const Path& path, const Path& top) {
  std::vector<Path> way;
  for (Path step = behind_links(path); way.empty() || step != way.back(); step = step.parent_path()) {
    way.push_back(step);
    if (std::error_code absent; fs::equivalent(step, top, absent)) return way;
  }
  return {};
}

std::string clash(const std::string& flag, const Path& file) {
  return fmt::format(
      "{} would overwrite {}, which this command uses as something other than an output; name another file", flag,
      file.string());
}

}  // namespace

bool Destinations::is_continued(const std::string& flag, const Path& file) const {
  const auto names_it = [&](const Path& result) { return result.empty() || same_file(result, file); };
  if (flag != "--json" || std::ranges::none_of(continued_, names_it)) return false;
  return !fs::exists(file) || (is_readable_file(file) && is_result(FileBytes(file).text().substr(0, kSniffed)));
}

bool Destinations::is_input(const Path& file) const {
  return std::ranges::any_of(inputs_, [&](const Path& input) { return same_file(input, file); });
}

void Destinations::withdraw_earlier() const {
  for (const auto& [flag, file] : files_) {
    std::error_code unwritable;  // claim() tells why
    if (is_ours(file) && !is_input(file) && !is_continued(flag, file)) fs::remove(behind_links(file), unwritable);
  }
}

// We replace files only in the folders that bear our mark.
void Destinations::check_folder(const std::string& flag, const Path& folder) const {
  for (const Path& input : inputs_) {
    require(std::ranges::none_of(way_up(input, folder),
                                 [](const Path& step) { return fs::is_directory(step) && is_claimed(step); }),
            fmt::format("{} {} could overwrite {}, which this command uses; name another folder", flag, folder.string(),
                        input.string()));
  }
  for (const Path& samples : sample_folders_) {
    require(way_up(folder, samples).empty(), fmt::format("{} {} lies among the samples in {}; name another folder",
                                                         flag, folder.string(), samples.string()));
  }
}

void Destinations::claim() {
  withdraw_earlier();
  for (const auto& [flag, folder] : folders_) check_folder(flag, folder);
  for (const auto& [flag, file] : files_) {
    for (const auto& [other_flag, other] : files_) {
      require(other_flag == flag || !same_file(other, file),
              fmt::format("{} {}: another output goes there already", flag, file.string()));
    }
    check_writable(file);
    if (std::error_code absent; fs::is_other(file, absent) || is_continued(flag, file)) continue;
    require(!is_input(file), clash(flag, file));
    if (!fs::is_regular_file(file)) continue;
    require(!is_plainly_data(file),
            fmt::format("{} {} would overwrite a file that is not a result; name another", flag, file.string()));
    for (const Path& samples : sample_folders_) require(way_up(file, samples).empty(), clash(flag, file));
    watched_.try_emplace(flag, file, clash(flag, file));
  }
}

void Destinations::check_unread(std::span<const Document> documents) const {
  for (const auto& [flag, watched] : watched_) {
    if (!watched.was_wanted()) continue;
    const Path& file = files_.at(flag);
    for (const Document& document : documents) {
      for (const Result& result : document.results) {
        require(way_up(file, result.model.source).empty(),
                fmt::format("{} would overwrite {}, which belongs to the model {}; name another file", flag,
                            file.string(), result.name));
      }
    }
    throw bad_input(clash(flag, file));
  }
}

}  // namespace nndyno::cli
