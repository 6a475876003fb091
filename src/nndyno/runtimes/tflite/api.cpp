#include "nndyno/runtimes/tflite/api.h"

#include "nndyno/core/text.h"

namespace nndyno::runtimes::tflite {
namespace {

// The C library. An Android archive's has the same functions, and so has LiteRT-LM's.
Path main_library(const std::string& location) {
  for (const char* name : {"tensorflowlite_jni", "tensorflowlite_c", "litert-lm"}) {
    if (const auto found = library_below(location, library_file(name))) return *found;
  }
  return find_library(location, library_file("tensorflowlite_c"));
}

std::string checked_version(const Library& library) {
  std::string version = library.function<const char*()>("TfLiteVersion")();
  const auto parts = split(version + ".", '.');
  if (parts[0] == "2" && parse_integer(parts[1]) < 14) {  // its structs differ
    throw Error(ErrorKind::unsupported, "TensorFlow Lite " + version + " is older than 2.14");
  }
  return version;
}

}  // namespace

Api::Api(const std::string& location) : library(main_library(location)), version(checked_version(library)) {}

}  // namespace nndyno::runtimes::tflite
