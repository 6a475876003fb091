// What a document holds of the user's own texts, prompts and images.
#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// A sample keeps its name, and a prompt leaves its hash. What a language model wrote goes too.
void remove_texts(Document& document);
void remove_images(Document& document);

// What those two would remove, in words, such as "your prompt".
std::vector<std::string> user_data_in(const Document& document);

// What stands for a prompt. It gives the same for that again.
std::string prompt_hash(const std::string& prompt);

}  // namespace nndyno
