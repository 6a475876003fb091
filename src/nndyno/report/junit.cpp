#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/report/html/blocks.h"
#include "nndyno/report/report.h"
#include "nndyno/result/outcome.h"

namespace nndyno {
namespace {

std::string xml(const std::string& text) { return join(split(html_text(text), '"'), "&quot;"); }

// The element that says how a case ended; none for one that passed.
std::string_view ending_of(const Result& result) {
  if (result.status == Status::ok) return "";
  if (result.status == Status::skipped || result.status == Status::interrupted) return "skipped";
  return result.fault ? "error" : "failure";
}

std::string case_of(const Result& result, const std::string& suite) {
  std::string text = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.9f}">)", xml(suite),
                                 xml(full_name(result)), result.latency ? result.latency->mean_ns / 1e9 : 0);
  if (const std::string_view ending = ending_of(result); !ending.empty()) {
    const std::string reason = xml(result.reason.value_or(""));
    std::string details = reason;
    if (result.fault && result.fault->stack) {
      for (const std::string& frame : *result.fault->stack) details += "\nat " + xml(frame);
    }
    if (result.stress && !result.stress->findings.empty())
      details += "\nrepeat: " + xml(result.stress->findings.front().repeat);
    text += fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", ending, name_of(result.status), reason, details);
  }
  if (result.fault && result.fault->stderr_tail)
    text += "<system-err>" + join(mapped(split(*result.fault->stderr_tail, '\n'), xml), "\n") + "</system-err>";
  return text + "</testcase>\n";
}

}  // namespace

std::string to_junit(const Document& document) {
  std::map<std::string, std::vector<const Result*>> suites;
  for (const Result& result : document.results) {
    const std::string& target = result.test ? result.test->target : result.target;
    suites[result.device == "local" ? target : target + " on " + result.device].push_back(&result);
  }
  std::string text = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"nndyno {}\">\n",
                                 xml(document.command));
  for (const auto& [name, results] : suites) {
    std::map<std::string_view, int> endings;
    std::string cases;
    for (const Result* result : results) {
      ++endings[ending_of(*result)];
      cases += case_of(*result, name);
    }
    text += fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}  </testsuite>\n",
        xml(name), results.size(), endings["failure"], endings["error"], endings["skipped"], cases);
  }
  return text + "</testsuites>\n";
}

}  // namespace nndyno
