#include "nndyno/store/installation.h"

#include "nndyno/os/libraries.h"
#include "nndyno/store/home.h"

namespace nndyno {
namespace {

Path own_support_folder() {
  // That is lib/nndyno/host/libnndyno.so, whichever program calls it.
  return std::filesystem::canonical(library_holding(reinterpret_cast<void*>(&support_folder)))
      .parent_path()
      .parent_path();
}

}  // namespace

Path support_folder() {
  const auto folder = environment("NNDYNO_LIB");
  return folder ? std::filesystem::absolute(*folder) : own_support_folder();
}

Path worker_source() {
  const Path prefix = own_support_folder().parent_path().parent_path();
  const Path copy = prefix / "share/nndyno/source";
  return std::filesystem::exists(copy) ? copy : prefix.parent_path();
}

}  // namespace nndyno
