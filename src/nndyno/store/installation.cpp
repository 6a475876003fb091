#include "nndyno/store/installation.h"

#include "nndyno/os/libraries.h"
#include "nndyno/store/home.h"

namespace nndyno {

Path support_folder() {
  if (const auto folder = environment("NNDYNO_LIB")) return std::filesystem::absolute(*folder);
  // That is lib/nndyno/host/libnndyno.so, whichever program calls it.
  return std::filesystem::canonical(library_holding(reinterpret_cast<void*>(&support_folder)))
      .parent_path()
      .parent_path();
}

}  // namespace nndyno
