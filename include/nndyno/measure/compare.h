#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

struct CompareOptions {
  // How far the machine's speed may have moved between the old runs and the new, as a share. By default it is judged
  // from the runs.
  std::optional<double> drift;

  bool allow_vanished = false;
  std::map<std::string, double> metric_limits;  // how much worse each figure may get, as a share, by its key
  std::vector<std::string> bounds;  // on any figure of the new results, as --limit takes them
};

// What changed between two sets of documents. Those of one side are repeated runs, or parts of one run. A result that
// fails the gate has the status `failed`.
Document compare(std::span<const Document> old, std::span<const Document> fresh, const CompareOptions& options = {});

// The same for files, where a folder stands for the .json files in it.
Document compare_files(const std::string& old, const std::vector<std::string>& fresh,
                       const CompareOptions& options = {});

}  // namespace nndyno
