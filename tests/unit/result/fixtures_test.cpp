#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "nndyno/result/json.h"

namespace nndyno {
namespace {

TEST(StoredResults, LoseNothingWhenOpened) {
  const std::vector<Path> files = result_files({NNDYNO_FIXTURES "/schema-1/results"});
  ASSERT_GE(files.size(), 8);
  for (const Path& file : files) {
    const auto stored = nlohmann::json::parse(FileBytes(file).text());
    const auto reopened = nlohmann::json::parse(to_json(read_document(file)));
    for (const auto& change : nlohmann::json::diff(stored, reopened)) EXPECT_EQ(change["op"], "add") << file << change;
  }
}

}  // namespace
}  // namespace nndyno
