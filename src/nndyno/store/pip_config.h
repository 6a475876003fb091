#pragma once

#include <string>
#include <vector>

#include "nndyno/store/download.h"

namespace nndyno {

// What the user has told pip, in its files and variables, of where packages come from.
struct PipConfig {
  std::vector<std::string> indexes;  // the main one first; each may hold a login
  Connection connection;
};

PipConfig read_pip_config();

}  // namespace nndyno
