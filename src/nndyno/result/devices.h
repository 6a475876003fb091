// A document of several devices, and its parts. No result is ever compared with one from another device.
#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// Each once, in order.
std::vector<std::string> device_names(const Document& document);

// As it was before the run. Null if the document does not have that device.
const Machine* machine_of(const Document& document, const Result& result);

// As if only this device had run, but without the document's warnings.
Document part_on(const Document& document, const std::string& device);

// Adds the document of one more device.
void add_part(Document& whole, Document part);

}  // namespace nndyno
