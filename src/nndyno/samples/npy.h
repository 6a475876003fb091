#pragma once

#include "nndyno/core/rows.h"
#include "nndyno/os/file.h"

namespace nndyno {

bool is_npy(ByteView bytes);

// Takes either byte order and either element order. `source` names the bytes in errors.
Tensor parse_npy(ByteView bytes, const std::string& source);
Tensor read_npy(const Path& file);

// Each takes one array off the front of the bytes. Their errors name no file.
Tensor take_npy(ByteView& bytes);
void skip_npy(ByteView& bytes);

// Reads a row when it is asked for.
ArrayRows npy_rows(const Path& file);

// Each array, named after its entry.
std::vector<Tensor> read_npz(const Path& file);

// NumPy has no bfloat16, so that is widened to float32. Strings become its byte strings.
Bytes npy_bytes(const Tensor& tensor);
void write_npy(const Path& file, const Tensor& tensor);

}  // namespace nndyno
