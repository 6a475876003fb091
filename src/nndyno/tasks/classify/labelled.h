// The class of each sample: by its folder, a column, or a file of the truth.
#pragma once

#include "nndyno/tasks/classify/class_truth.h"
#include "nndyno/tasks/image/image_set.h"

namespace nndyno {

// The images of the options' folder, if they name one.
std::optional<ImageSet> images_to_classify(const EvalOptions& options);

struct Labelling {
  SpeltLabels spelt;
  std::vector<std::int32_t> places;  // of the samples that have a label, unless all or none have
};

// Notes what it passes over or guesses.
Labelling label_samples(const SampleColumn& column, const EvalOptions& options, const Labels& labels, LeftOut& left_out,
                        std::vector<Warning>& warnings);

// From the model's own names, if they suit the labels.
ClassList classes_of_model(const ModelFacts& model, const SpeltLabels& spelt);

// For each of a model's own classes, the listed one of that name, or else a number past the list's end.
std::vector<int> places_among(const Labels& own, const Labels& listed);

}  // namespace nndyno
