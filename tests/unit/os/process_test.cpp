#include "nndyno/os/process.h"

#include <gtest/gtest.h>

#include <csignal>

namespace nndyno {
namespace {

TEST(Process, EndsWithItsStatusThoughTheCallerIgnoresChildren) {
  std::signal(SIGCHLD, SIG_IGN);
  const Observer observer;
  EXPECT_EQ(Process({"sh", "-c", "exit 7"}, {}, observer).kill(std::chrono::minutes(1)).exit_code, 7);
  EXPECT_EQ(std::signal(SIGCHLD, SIG_DFL), SIG_IGN);
}

}  // namespace
}  // namespace nndyno
