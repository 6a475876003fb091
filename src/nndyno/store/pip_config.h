#pragma once

#include <string>
#include <vector>

#include "nndyno/store/download.h"

namespace nndyno {

// What the user has told pip, in its files and variables, of where packages come from.
struct PipConfig {
  std::vector<std::string> indexes;  // the main one first, or none; each may hold a login
  std::vector<std::string> links;    // folders, wheels, and pages that list wheels of any package
  Connection connection;
};

PipConfig read_pip_config();

}  // namespace nndyno
