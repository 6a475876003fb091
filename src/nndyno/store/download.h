#pragma once

#include "nndyno/core/file.h"
#include "nndyno/core/observer.h"

namespace nndyno {

struct Download {
  std::string url;
  std::string what;  // for progress and errors; a URL may hold a password
  std::vector<std::string> headers;
};

// Throws bad_input if the server lacks or refuses it, and leaves no file on any failure. Returns the URL that answered.
std::string download(const Download& request, const Path& file, const Observer& observer);

// Where a link on the page at `base` leads.
std::string resolve_url(const std::string& base, const std::string& link);

std::string url_escaped(const std::string& text);

}  // namespace nndyno
