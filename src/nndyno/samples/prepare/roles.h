// What an input is for, as far as its name and type tell.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno {

// All but `data` describe another input, and so follow from it.
enum class Role { data, mask, types, positions, length, sample_rate };

Role role_of(const TensorInfo& input);

// Whether it could be given a text's ids, or the text itself.
bool takes_text(const TensorInfo& input);

// A few numbers that steer a model, such as a speed or a count of steps.
bool is_setting(const TensorInfo& input);

// The axis along which a sequence runs.
std::size_t time_axis(const TensorInfo& declared);

// Whether its name or its alias holds one of the words, in any letter case.
bool is_named(const TensorInfo& input, std::initializer_list<std::string_view> words);

}  // namespace nndyno
