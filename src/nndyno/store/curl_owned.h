#pragma once

#include <curl/curl.h>

#include <memory>

namespace nndyno {

template <class T, auto Free>
struct CurlDeleter {
  void operator()(T* pointer) const { Free(pointer); }
};

template <class T, auto Free>
using CurlOwned = std::unique_ptr<T, CurlDeleter<T, Free>>;

}  // namespace nndyno
