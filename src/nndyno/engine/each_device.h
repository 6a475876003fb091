#pragma once

#include "nndyno/device/options.h"
#include "nndyno/result/document.h"

namespace nndyno {

inline bool several_devices(const DeviceOptions& options) { return options.names.size() > 1; }

// Throws if this flag, which writes one file or one suite, is given with several devices.
void require_one_device(const DeviceOptions& options, bool given, std::string_view flag);

// Calls `measure` with options that name one device, for all of them at once, and joins the documents. One that throws
// stops no other, and leaves a fault in its record; if all do, so does this.
Document side_by_side(const DeviceOptions& options, const std::function<Document(const DeviceOptions&)>& measure);

// The same for a command's options.
template <class Options, class Measure>
Document on_each_device(const Options& options, Measure measure) {
  return side_by_side(options.device, [&](const DeviceOptions& device) {
    Options own = options;
    own.device = device;
    return measure(own);
  });
}

}  // namespace nndyno
