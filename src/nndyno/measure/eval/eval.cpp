#include "nndyno/engine/each_device.h"
#include "nndyno/engine/language/language_job.h"
#include "nndyno/engine/parts/find.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/eval/against.h"
#include "nndyno/measure/eval/verdicts.h"
#include "nndyno/tasks/evaluate.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/tasks/settle.h"

namespace nndyno {

Document eval(const EvalOptions& options) {
  const EvalOptions settled = settled_options(options);
  require_one_device(options.device, options.predictions.has_value(), "--predictions");
  require(!options.against || !options.predictions, "--predictions cannot go with --against");
  const LimitFlags flags = limit_flags_of(settled);
  const Limits limits = limits_of(flags);
  check_measured(limits, "--task " + options.task, std::bind_front(task_measures, options.task));
  return on_each_device(settled, [&](const EvalOptions& own) {
    Device device(own.device);
    const TaskKind& kind = task_kind(own.task);
    const AdapterFormats formats(own.targets, device);
    const std::vector<ModelPtr> models = kind.decodes ? find_decoders(own.models, device, formats)
                                         : kind.writes_words
                                             ? find_whole_models(own.models, own.targets, {own.inputs}, device)
                                             : find_models(own.models, device, formats);
    if (own.against) return eval_against(own, models, device);
    const auto is_part = [](const ModelPtr& one) {
      return one->from_folder && one->path.stem().string().find("encoder_model") != std::string::npos;
    };
    require(!kind.against_first || std::ranges::none_of(models, is_part) || !may_hold_whole_models(own.models, device),
            "compare encoders with their decoders by their words, with --task transcribe; or name one part's files");
    Document document = evaluate(own, plan_jobs(models, own.targets, device), device);
    record_limits(document.settings, flags);
    hold_to_first(document, limits);
    mark_pareto_front(document.results);
    return document;
  });
}

}  // namespace nndyno
