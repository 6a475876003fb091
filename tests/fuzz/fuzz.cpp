#include "fuzz/fuzz.h"

#include <nlohmann/json.hpp>

#include <set>

namespace nndyno::fuzz {
namespace {

using Tree = nlohmann::ordered_json;

void gather(Tree& tree, std::vector<Tree*>& nodes) {
  nodes.push_back(&tree);
  if (!tree.is_structured()) return;
  for (Tree& child : tree) gather(child, nodes);
}

void change_value(Tree& root, std::mt19937& random) {
  static const Tree kExtremes = Tree::parse(R"([null, true, 0, 1, -1, 2, 2147483647, 9223372036854775807,
      -9223372036854775808, 0.5, 1e308, -1e308, 1e-320, "", "\u0000</script>", [], [0], {}, [{}]])");
  std::vector<Tree*> nodes;
  gather(root, nodes);
  Tree& node = *nodes[random() % nodes.size()];
  const Tree other = *nodes[random() % nodes.size()];
  if (!node.is_structured() || node.empty() || random() % 4 == 0) {
    node = other.type() == node.type() && random() % 2 == 0 ? other : kExtremes[random() % kExtremes.size()];
  } else if (const auto child = std::next(node.begin(), random() % node.size()); node.is_array() && random() % 2 == 0) {
    node.push_back(Tree(*child));
  } else {
    node.erase(child);
  }
}

}  // namespace

bool accepts(const Fuzzer& fuzzer, const std::string& input) {
  try {
    fuzzer.read(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string mutated(std::string input, std::mt19937& random) {
  if (input.empty()) return input;
  if (Tree tree = Tree::parse(input, nullptr, false); tree.is_structured()) {
    change_value(tree, random);
    return tree.dump();
  }
  const std::size_t at = random() % input.size();
  const auto kind = random() % 4;
  if (kind == 0) return input.erase(at, random() % 8 + 1);
  if (kind == 1) return input.insert(at, input.substr(random() % input.size(), random() % 8 + 1));
  input[at] = static_cast<char>(kind == 2 ? random() : 0xFF);
  return input;
}

Path saved(const std::string& name, std::string_view content) {
  static const TemporaryDirectory folder;
  std::filesystem::remove(folder.path() / name);  // a rename over it would wait for the disk
  write_file(folder.path() / name, content);
  return folder.path() / name;
}

Seeds files_in(const Path& path) {
  const Path whole = NNDYNO_TESTS_DIR / path;
  if (!std::filesystem::is_directory(whole)) return {std::string(FileBytes(whole).text())};
  Seeds seeds;
  for (const Path& file : std::set<Path>(std::filesystem::directory_iterator(whole), {})) {
    seeds.emplace_back(FileBytes(file).text());
  }
  return seeds;
}

}  // namespace nndyno::fuzz
