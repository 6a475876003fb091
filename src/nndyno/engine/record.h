#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/samples/options.h"

namespace nndyno {

// A document with the time and our version.
Document begin_document(std::string command);

// With fresh readings.
DeviceRecord read_device(Device& device);

// Waits until the device is this cool, or the time is spent. Returns its last reading.
std::optional<double> wait_for_temperature(Device& device, double celsius, Duration limit);

// Waits for the temperature that the device's options ask for, if any, and warns if it does not come.
void cool_down(Device& device, std::vector<Warning>& warnings);

// A document with the device as it is before a measurement, once it has cooled. `cools_later` says that the
// measurement has a use of its own for --cool-limit.
Document begin_document(std::string command, Device& device, const DeviceOptions& options, bool cools_later = false);

// The options as a document's settings.
void record_inputs(Document& document, const InputOptions& options);
// Of those that prepare samples of a kind that no --input has.
void warn_of_idle_flags(Document& document, const InputOptions& options);

// Unless the document has one with the same message.
void warn_once(Document& document, const Warning& warning);
// Unless it has one of that kind.
void warn_if_new(Result& result, const Warning& warning);

// Says that a flag which only tunes a measurement had nothing to tune. One that asks for a check is refused instead.
void warn_of_unused(Document& document, std::string_view flag, std::string_view cause);

// Moves the job's result in, and marks the document as partial if that is.
void add_result(Document& document, Job& job);

// Moves the jobs' results in, reads the device again, and warns of what in its state may have spoilt the numbers.
void finish_document(Document& document, std::vector<Job>& jobs, Device& device);

}  // namespace nndyno
