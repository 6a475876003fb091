#pragma once

#include "nndyno/measure/setup/plan.h"

namespace nndyno {

// A document with the time and our version.
Document begin_document(std::string command);

// With fresh readings.
DeviceRecord read_device(Device& device);

// Waits for the temperature that the device's options ask for, if any, and warns if it does not come.
void cool_down(Device& device, std::vector<Warning>& warnings);

// A document with the device as it is before a measurement, once it has cooled.
Document begin_document(std::string command, Device& device, const DeviceOptions& options);

// Marks the document as partial if the result is.
void add_result(Document& document, Result result);

// Moves the jobs' results in, reads the device again, and warns of what in its state may have spoilt the numbers.
void finish_document(Document& document, std::vector<Job>& jobs, Device& device);

}  // namespace nndyno
