// Android's log gives a fatal message to the C library's function of this name, and only logcat then shows it. The
// worker exports this one, which therefore comes first. Nothing from a static library is exported, so this file is
// linked straight into the worker.
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <tuple>

extern "C" [[gnu::visibility("default")]] void android_set_abort_message(const char* message) {
  if (message != nullptr) {
    std::ignore = ::write(STDERR_FILENO, message, std::strlen(message));
    std::ignore = ::write(STDERR_FILENO, "\n", 1);
  }
  if (void* const systems = ::dlsym(RTLD_NEXT, __func__)) reinterpret_cast<void (*)(const char*)>(systems)(message);
}
