#include <memory>

#include "nndyno/cli/commands/commands.h"
#include "nndyno/cli/flags.h"
#include "nndyno/cli/outputs.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/layers/diff_dumps.h"

namespace nndyno::cli {
namespace {

constexpr std::int64_t kSamplesForEffects = 100;

using GivenFlags = std::shared_ptr<std::vector<std::string>>;

// A flag can be given its default value, so the options do not show that it was.
Flag noted(Flag flag, const GivenFlags& given) {
  flag.set = [set = flag.set, name = flag.name, given](const std::string& text) {
    set(text);
    given->push_back(name);
  };
  return flag;
}

FlagGroup noted(FlagGroup group, const GivenFlags& given) {
  for (Flag& flag : group.flags) {
    if (flag.name != "--offline") flag = noted(flag, given);
  }
  return group;
}

}  // namespace

Command diff_command() {
  const auto options = std::make_shared<DiffOptions>();
  const auto outputs = std::make_shared<Outputs>();
  outputs->add_overlays();
  const auto for_models = std::make_shared<std::vector<std::string>>();
  return {
      "diff",
      "Compare two sides layer by layer, and name the layer that goes wrong",
      {"nndyno diff net.tflite --on litert:reference --on litert:xnnpack --extract bug.tflite",
       "nndyno diff float.onnx int8.onnx --input image.npy",
       "nndyno diff float.onnx int8.onnx --input sentences.txt --max-error 2% --save ship/",
       "nndyno diff dumps/net/litert_reference dumps/net/litert_xnnpack"},
      {{"What to compare; the first is the reference",
        {list_flag("MODEL", "one model for two targets, two models, or two dump folders", options->models),
         noted(target_flag(options->targets), for_models),
         layers_flag(*options),
         {"--atol", "NUMBER", "an element may be off by this (default: by each layer's type and precision)",
          into(options->atol, number_of)},
         {"--rtol", "NUMBER", "and by this times the reference's value", into(options->rtol, number_of)},
         bound_flag(options->bounds, "relative_error<=1%"),
         noted(Flag{"--extract", "FILE",
                    "save the smallest model that shows the fault, and its data in a folder beside it",
                    into(options->extract)},
               for_models)}},
       noted(
           FlagGroup{
               "Which layers to keep in float; these take up to 100 samples, or --input-count",
               {switch_flag("--rank-by-effect", "rank a quantised model's layers by what each does to the outputs",
                            options->rank_by_effect),
                {"--max-error", "SHARE",
                 "also find the layers to exclude, so that the outputs' relative error is at most this",
                 into(options->max_error, share_of)},
                outputs->writing_folder(
                    {"--save", "DIR", "write the model with those layers in float there, with its files and the report",
                     into(options->save)})}},
           for_models),
       noted(sample_flags(*options), for_models),
       noted(preparation_flag_group(options->inputs), for_models),
       noted(device_flags(options->device), for_models),
       outputs->flags()},
      [=] {
        if (!for_models->empty() && layers::compares_dumps(*options)) {
          throw bad_input(for_models->front() + " needs models; dumps are compared as they are");
        }
        const auto picks = [](const std::string& flag) { return flag.starts_with("--input-"); };
        if ((options->rank_by_effect || options->max_error) && std::ranges::none_of(*for_models, picks))
          options->most_samples = kSamplesForEffects;
        return outputs->publish([&] {
          Document document = diff(*options);
          if (options->save && passed(document)) outputs->also_save(*options->save);
          return document;
        });
      }};
}

}  // namespace nndyno::cli
