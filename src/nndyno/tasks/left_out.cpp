#include "nndyno/tasks/left_out.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
void LeftOut::add(Doubt kind, std::string_view what, std::span<const std::string> names) {
  if (names.empty()) return;
  count_ += std::ssize(names);
  warnings_.push_back(counted_warning(kind, what, names));
}

void LeftOut::add_unread(const ImageFolder& folder) {
  add(Doubt::unread_folders, "folders that could not be read", folder.closed);
}

void LeftOut::add_strays(const BoxTruth& truth) {
  add(Doubt::unlisted_images, "image ids that have annotations, but are not in the truth's 'images'",
      id_names(truth.unlisted_images));
  std::set<std::int64_t> listed;
  for (const auto& category : truth.categories) listed.insert(category.id);
  std::vector<std::int64_t> unlisted;
  for (const Annotation& each : truth.annotations) {
    if (!listed.contains(each.category)) unlisted.push_back(each.category);
  }
  add(Doubt::unlisted_categories, "category ids that have annotations, but are not in the truth's 'categories'",
      id_names(std::move(unlisted)));
}

void LeftOut::add_broken(std::span<const std::string> broken, SampleKind kind) {
  if (kind == SampleKind::images) return add(Doubt::broken_images, "images that could not be read", broken);
  add(Doubt::broken_samples, "samples that could not be used", broken);
}

std::string LeftOut::text() const { return join(mapped(warnings_, &Warning::message), "; "); }

std::vector<std::string> id_names(std::vector<std::int64_t> ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return mapped(ids, [](std::int64_t id) { return std::to_string(id); });
}

}  // namespace nndyno
