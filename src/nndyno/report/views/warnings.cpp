#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "nndyno/core/hardware.h"
#include "nndyno/core/wording.h"
#include "nndyno/report/views/parts.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostSubjects = 4;
constexpr std::size_t kMostOfAKind = 3;

struct Complaint {
  const Warning* warning;
  std::vector<std::string> subjects;
};

// One for each message, in the order in which they first come.
std::vector<Complaint> complaints_of(const Document& document) {
  std::vector<Complaint> complaints;
  std::map<std::string_view, std::size_t> places;
  for (const Result& result : document.results) {
    for (const Warning& warning : result.warnings) {
      const std::size_t place = places.try_emplace(warning.message, complaints.size()).first->second;
      if (place == complaints.size()) complaints.push_back({&warning});
      std::vector<std::string>& subjects = complaints[place].subjects;
      if (subjects.empty() || subjects.back() != subject_of(result)) subjects.push_back(subject_of(result));
    }
  }
  return complaints;
}

Line warning_line(const std::string& text) { return {std::string(kWarningPrefix) + text, Tone::warning}; }

void add_complaints(Page& page, const Document& document) {
  const std::vector<Complaint> complaints = complaints_of(document);
  std::map<std::string_view, std::vector<const Complaint*>> kinds;
  for (const Complaint& complaint : complaints) kinds[complaint.warning->code].push_back(&complaint);
  for (const Complaint& first : complaints) {
    const std::vector<const Complaint*> kind = std::exchange(kinds[first.warning->code], {});
    const std::size_t spelt_out = kind.size() > kMostOfAKind + 1 ? kMostOfAKind : kind.size();
    std::vector<std::string> others;
    for (std::size_t i = 0; i < kind.size(); ++i) {
      const auto& [warning, subjects] = *kind[i];
      if (i >= spelt_out) {
        others.insert(others.end(), subjects.begin(), subjects.end());
      } else {
        const bool of_all = subjects.size() == document.results.size();
        const std::string whose = of_all ? "" : some_of(subjects, kMostSubjects) + ": ";
        page.emplace_back(warning_line(whose + warning->message));
      }
    }
    if (!others.empty())
      page.emplace_back(
          warning_line(fmt::format("likewise {}; --json has each one's", some_of(others, kMostSubjects))));
  }
}

}  // namespace

void add_warnings(Page& page, const Document& document) {
  std::set<std::string> hardware;
  for (const Result& result : document.results) {
    if (result.status == Status::unsupported) continue;
    if (const auto text = hardware_text(result.in_force)) hardware.insert(place_of(result) + " ran on " + *text + ".");
  }
  for (const std::string& line : hardware) page.emplace_back(Line{line});
  add_complaints(page, document);
  for (std::set<std::string_view> said; const Warning& warning : document.warnings) {
    if (said.insert(warning.message).second) page.emplace_back(warning_line(warning.message));
  }
}

}  // namespace nndyno
