#include "nndyno/store/pip_config.h"

#include <iterator>
#include <sstream>

#include "nndyno/core/text.h"
#include "nndyno/os/names.h"
#include "nndyno/store/home.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

using Sections = std::map<std::string, std::map<std::string, std::string>>;

// Each overrides those before it.
std::vector<Path> pip_files() {
  const auto named = environment("PIP_CONFIG_FILE");
  if (named == kNullDevice) return {};
  std::vector<Path> files;
  for (const std::string& folder : split(environment("XDG_CONFIG_DIRS").value_or("/etc/xdg"), ':')) {
    files.push_back(Path(folder) / "pip/pip.conf");
  }
  files.emplace_back("/etc/pip.conf");
  if (std::error_code absent; !named || !fs::exists(*named, absent)) {
    files.push_back(with_home("~/.pip/pip.conf"));
    files.push_back(with_home(environment("XDG_CONFIG_HOME").value_or("~/.config")) / "pip/pip.conf");
  }
  auto prefix = environment("VIRTUAL_ENV");
  if (!prefix) prefix = environment("CONDA_PREFIX");
  if (prefix) files.push_back(Path(*prefix) / "pip.conf");
  if (named) files.emplace_back(*named);
  return files;
}

// Python's INI: a line that is indented further than its key goes on with the value.
void read_ini(const Path& file, Sections& sections) {
  std::string section;
  std::string* value = nullptr;
  std::size_t key_indent = 0;
  for (const std::string& whole : split(read_system_file(file), '\n')) {
    const std::string_view line = trim(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const std::size_t indent = whole.find(line);
    if (value != nullptr && indent > key_indent) {
      *value = trim(*value + " " + std::string(line));
    } else if (line.starts_with('[')) {
      section = line.substr(1, line.find(']') - 1);
      value = nullptr;
    } else if (const auto equals = line.find_first_of("=:"); equals != std::string_view::npos) {
      std::string key = lowercase(trim(line.substr(0, equals)));
      std::ranges::replace(key, '_', '-');
      value = &sections[section][key.substr(key.starts_with("--") ? 2 : 0)];
      *value = trim(line.substr(equals + 1));
      key_indent = indent;
    }
  }
}

}  // namespace

PipConfig read_pip_config() {
  Sections sections;
  for (const Path& file : pip_files()) read_ini(file, sections);
  const auto setting = [&](const char* key, const char* variable) {
    auto value = environment(variable);
    for (const char* section : {"install", "global"}) {
      if (!value && !sections[section][key].empty()) value = sections[section][key];
    }
    return value;
  };
  const auto file = [&](const char* key, const char* variable) -> std::optional<Path> {
    const auto name = setting(key, variable);
    if (!name) return std::nullopt;
    if (fs::exists(with_home(*name))) return with_home(*name);
    throw bad_input((environment(variable) ? variable : "pip.conf's " + std::string(key)) + " names " + *name +
                    ", which does not exist; correct it or unset it");
  };
  const auto list = [&](const char* key, const char* variable) {
    std::istringstream words(setting(key, variable).value_or(""));
    return std::vector(std::istream_iterator<std::string>(words), {});
  };
  PipConfig config{.indexes = {setting("index-url", "PIP_INDEX_URL").value_or("https://pypi.org/simple")},
                   .links = list("find-links", "PIP_FIND_LINKS"),
                   .connection = {.certificates = file("cert", "PIP_CERT"),
                                  .client_certificate = file("client-cert", "PIP_CLIENT_CERT"),
                                  .proxy = setting("proxy", "PIP_PROXY"),
                                  .trusted_hosts = list("trusted-host", "PIP_TRUSTED_HOST")}};
  std::ranges::move(list("extra-index-url", "PIP_EXTRA_INDEX_URL"), std::back_inserter(config.indexes));
  if (parse_bool(lowercase(setting("no-index", "PIP_NO_INDEX").value_or(""))) == true) config.indexes.clear();
  return config;
}

}  // namespace nndyno
