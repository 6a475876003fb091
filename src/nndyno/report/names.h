// What people see in place of a result's name and target. The JSON and the CSV keep both as they are.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

// False if neither of the next two would change it, which then spares a copy.
bool needs_names(const Document& document);

// An export that is only called "model" gets the name of its folder or its repository.
Document with_model_names(Document document);

// Puts each label in place of its target, and returns a line that spells them out, if there are any.
Page use_labels(Document& document);

// The same, and each other target keeps only its runtime and what sets it apart.
void use_short_targets(Document& document);

// What use_short_targets() leaves out, but for an adapter's path: ":cpu" and ",threads=2".
std::vector<std::string> shared_settings(const Document& document);

// The folder or the repository of all the models, if they are named only as the variants of one export.
std::optional<std::string> shared_owner(const Document& document);

}  // namespace nndyno
