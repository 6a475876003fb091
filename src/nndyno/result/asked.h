// What a document's command and settings say was asked for. They are stored as text, and read only here. Elsewhere, a
// command's name only picks a view, or keeps the results of two commands apart.
#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

struct Asked {
  bool times_runs = false;    // bench
  bool times = false;         // that, or generate
  bool in_processes = false;  // that, or suite: given the time, it repeats its work in several
  bool scores = false;        // eval or score
  bool suite = false;
  bool profiles = false;
  bool searches = false;      // tune
  std::string_view each_has;  // the key that all its results have, if there is one

  bool own_inputs = false;  // files of the user's, and not generated ones
  bool prompt_text = false;
  bool prompt_ids = false;
  bool cold_start = false;
  bool energy = false;
  bool swept_rate = false;
  bool only_list = false;
  bool clean = false;
  std::optional<std::pair<std::int64_t, std::int64_t>> shard;  // its number, and their count
  std::string targets;                                         // of a suite
  std::optional<std::string> signatures;                       // that diff compared

  std::optional<std::string> against;
  std::optional<std::string> against_commit;
  bool tolerance = false;
  bool margins = false;
  std::optional<double> max_error;
  std::optional<double> max_drop;
  std::optional<double> min_accuracy;
  std::optional<double> max_latency_ns;
  std::optional<double> max_memory_bytes;
  std::optional<std::string> bounds;  // of --limit
};

Asked asked_of(const Document& document);

}  // namespace nndyno
