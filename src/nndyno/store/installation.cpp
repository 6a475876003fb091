#include "nndyno/store/installation.h"

#include <dlfcn.h>

#include "nndyno/store/home.h"

namespace nndyno {

Path support_folder() {
  if (const auto folder = environment("NNDYNO_LIB")) return std::filesystem::absolute(*folder);
  Dl_info library{};  // lib/nndyno/host/libnndyno.so, whichever program calls it
  ::dladdr(reinterpret_cast<void*>(&support_folder), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path().parent_path();
}

}  // namespace nndyno
