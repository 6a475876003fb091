#include "nndyno/os/libraries.h"

#include <dlfcn.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

namespace nndyno {

void* load_library(const Path& library) { return ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL); }

std::string load_failure() {
  constexpr std::string_view kBionics = "dlopen failed: ";
  std::string cause = ::dlerror();
  if (cause.starts_with(kBionics)) cause.erase(0, kBionics.size());
#ifdef __GLIBC__
  if (cause.find("version `GLIBC") != std::string::npos) {
    cause += std::string("; it was built for a newer system than this one, which has glibc ") +
             ::gnu_get_libc_version() + ", so upgrade the system or name an older release";
  }
#endif
  return cause;
}

void* symbol_in(void* library, const std::string& name) { return ::dlsym(library, name.c_str()); }

Path library_holding(void* function) {
  Dl_info found{};
  ::dladdr(function, &found);
  return found.dli_fname;
}

}  // namespace nndyno
