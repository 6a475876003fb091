#include "nndyno/os/libraries.h"

#include <dlfcn.h>

namespace nndyno {

void* load_library(const Path& library) { return ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL); }

std::string load_failure() { return ::dlerror(); }

void* symbol_in(void* library, const std::string& name) { return ::dlsym(library, name.c_str()); }

Path library_holding(void* function) {
  Dl_info found{};
  ::dladdr(function, &found);
  return found.dli_fname;
}

}  // namespace nndyno
